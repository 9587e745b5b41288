"""The build folder: all that `flash` and `infer` need to know about a bitstream."""

import json
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from xnorforge.base.errors import InputError
from xnorforge.base.outputs import (
    Recogniser,
    contents_hash,
    file_hash,
    note_input,
    require_writable,
    write_outputs,
)
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.catalog.board import Board, board_from_table
from xnorforge.boards.catalog.families import CATALOG_FAMILIES
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.firmware import C_FILES, c_files, c_sources
from xnorforge.boards.transports import DEFAULT_TRANSPORT, Transport, make_transport
from xnorforge.model import native
from xnorforge.model.network import Network

FORMAT = 3
MANIFEST = "build.json"
MODEL = "xnorforge.npz"
IMAGE = "xnorforge_weights.img"
VERILOG = "xnorforge_board.v"
VERILOG_TOP = "xnorforge_board"
FILES = (*(family.bitstream_file for family in CATALOG_FAMILIES.values()), VERILOG, MODEL, IMAGE)


@dataclass(frozen=True, repr=False)
class Build:
    """`clock_hz` and `baud` are set in the bitstream. `facts` are the figures of the build."""

    folder: Path
    board: Board
    deployment: Deployment
    clock_hz: float
    baud: int
    facts: dict[str, Any]
    transport: Transport = DEFAULT_TRANSPORT

    def __repr__(self) -> str:
        return f"<Build {self.bitstream} for {self.board.name} at {self.clock_hz / 1e6:g} MHz>"

    @property
    def network(self) -> Network:
        return self.deployment.network

    @property
    def bitstream(self) -> Path:
        return self.folder / self.board.chip.bitstream_file

    @property
    def verilog(self) -> Path:
        """The portable form of `board_system`, as the module `VERILOG_TOP`."""
        return self.folder / VERILOG

    @property
    def c_sources(self) -> list[Path]:
        return [self.folder / name for name in c_files(self.transport)]


def build_files(build: Build, bitstream: bytes, verilog: str) -> dict[str, bytes | str]:
    """The manifest comes last and holds the others' hashes, so a torn folder is never used."""
    image, model = build.deployment.image, build.folder / MODEL
    files: dict[str, bytes | str] = {build.bitstream.name: bitstream, VERILOG: verilog}
    files |= {} if image is None else {IMAGE: image}
    files |= c_sources(build)
    hashes = {name: contents_hash(contents) for name, contents in files.items()}
    if _holds(model, build.network):
        hashes[MODEL] = file_hash(model)
    else:
        files[MODEL] = native.to_bytes(build.network)
        hashes[MODEL] = contents_hash(files[MODEL])
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "board": asdict(build.board),
        **build.deployment.to_dict(),
        "clock_hz": build.clock_hz,
        "transport": build.transport.to_dict(),
        "baud": build.baud,
        "facts": build.facts,
        "sha256": hashes,
    }
    return files | {MANIFEST: json.dumps(manifest | {"seal": _seal(manifest)}, indent=2) + "\n"}


def write_build(build: Build, bitstream: bytes, verilog: str, force: bool = False) -> None:
    folder, files = build.folder, build_files(build, bitstream, verilog)
    outdated = (folder / name for name in (*FILES, *C_FILES) if name != MODEL)
    paths = {folder / name: contents for name, contents in files.items()}
    write_outputs(paths, force, _listed_in(folder), outdated)


def require_writable_build(folder: Path, board: Board, network: Network, force: bool) -> None:
    """Better now than after half an hour."""
    names = [board.chip.bitstream_file, VERILOG, IMAGE, *C_FILES, MANIFEST]
    is_listed = _listed_in(folder)
    for name in names if _holds(folder / MODEL, network) else [*names, MODEL]:
        require_writable(folder / name, force, is_listed)


def read_build(folder: Path) -> Build:
    path, manifest = folder / MANIFEST, {}
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise _refusal(f"{folder} was built by another version of xnorforge", folder, manifest)
        if manifest.pop("seal") != _seal(manifest):
            raise _refusal(f"{path} is damaged", folder, manifest)
        fields, hashes = dict(manifest), manifest["sha256"]
        for name in (*hashes, MANIFEST):
            note_input(folder / name)
        for name, digest in hashes.items():
            # The C is the user's to move or to change.
            if name not in C_FILES and file_hash(folder / name) != digest:
                raise _refusal(f"{folder / name} has changed since it was built", folder, manifest)
        del fields["format"], fields["sha256"]
        board = board_from_table(fields.pop("board"), str(path))
        settings = [fields.pop(name) for name in ("clock_hz", "baud", "facts")]
        settings.append(make_transport(**fields.pop("transport")))
        image = (folder / IMAGE).read_bytes() if IMAGE in hashes else None
        deployment = Deployment.from_dict(fields, native.load(folder / MODEL), image)
        return Build(folder, board, deployment, *settings)
    except OSError as error:
        problem = f"cannot read {error.filename}: {error.strerror}"
        raise _refusal(problem, folder, manifest) from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise _refusal(f"{path} is damaged", folder, manifest) from error


def _refusal(problem: str, folder: Path, manifest: Any) -> InputError:
    """With the command that rebuilds the folder, if its model and enough of its manifest remain."""
    with suppress(AttributeError, KeyError, TypeError):
        if (folder / MODEL).exists():
            options = _build_options(manifest)
            command = ["xnorforge", "build", str(folder / MODEL), *options, "-o", str(folder)]
            return InputError(f"{problem}; rebuild it: {shlex.join(command)}")
    return InputError(f"{problem}; run `xnorforge build` with this folder as -o")


def _build_options(manifest: Any) -> list[str]:
    """Those that a manifest of any format tells."""
    board, plan, link = manifest["board"]["name"], manifest["plan"], manifest.get("transport")
    words = ["--board", board if board in BOARDS else f"{board}.toml"]
    if plan["reloadable"]:
        words.append("--reloadable")
    if plan.get("low_latency"):
        words += ["--goal", "latency"]
    if isinstance(link, dict) and link["link"] != DEFAULT_TRANSPORT.name:
        words += [f"--{key.replace('_', '-')}={value}" for key, value in link.items() if value]
    if "raw_inputs" in plan:
        given = (item for item in plan["raw_inputs"].items() if item[1] is not None)
        words += ["--raw-inputs", *(f"--raw-{option}={value}" for option, value in given)]
    return words


def _listed_in(folder: Path) -> Recogniser:
    """Knows the folder's manifest, and the files whose hashes it holds."""
    with suppress(OSError, KeyError, TypeError, ValueError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if {"format", "seal"} <= set(manifest):
            hashes = dict(manifest["sha256"])
            return lambda path: path.name == MANIFEST or hashes.get(path.name) == file_hash(path)
    return lambda path: False


def _holds(path: Path, network: Network) -> bool:
    """A folder is rebuilt from its own model file, which then stays as it is."""
    with suppress(InputError, OSError):
        wanted = native.fingerprint(network)
        return path.is_file() and native.fingerprint(native.load(path)) == wanted
    return False


def _seal(manifest: Mapping[str, Any]) -> str:
    return contents_hash(json.dumps(manifest, sort_keys=True))
