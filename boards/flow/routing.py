"""Place and route: one netlist, one seed."""

import gzip
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from xnorforge.base.cache import cached
from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.nextpnr import Watch, run_nextpnr, unwatched
from xnorforge.boards.flow.packing import LOGIC_CELLS, Packed, pack
from xnorforge.boards.flow.synthesis import Netlist

DESIGN, CONFIGURATION = "routed.json", "configuration.txt"
CONFIGURATION_OPTIONS = {"ice40": "--asc", "ecp5": "--textcfg"}
FLIP_FLOPS = re.compile(rb'"type":"(?:SB_DFF\w*|TRELLIS_FF)"')


@dataclass(frozen=True)
class Routed:
    """`folder` holds nextpnr's log and report, and the routed design if it has pins."""

    folder: Path
    seed: int
    fmax_mhz: float
    luts: int
    ffs: int
    brams: int

    def read(self, name: str) -> str:
        """The `DESIGN` or its `CONFIGURATION`."""
        return gzip.decompress((self.folder / f"{name}.gz").read_bytes()).decode()


def place_and_route(
    netlist: Netlist,
    chip: Chip,
    seed: int = 1,
    pins: str | None = None,
    watch: Watch = unwatched,
    own_placer: bool = True,
) -> Routed:
    """`pins` is a PCF or an LPF; without one, nextpnr chooses the pins and only measures.

    The benchmarks try nextpnr's placer too, without pins, so that ours cannot slow a peer.
    """
    packed = pack(netlist, chip, pins, watch)
    options = ["--json=design.json", f"--seed={seed}", "--report=report.json"]
    if own_placer:
        options.append("--no-pack")
    if pins is not None:
        options += [f"--write={DESIGN}", f"{CONFIGURATION_OPTIONS[chip.family]}={CONFIGURATION}"]

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            design = _placed(packed, chip, seed, watch) if own_placer else netlist.path.read_bytes()
            (scratch / "design.json").write_bytes(design)
            (folder / "nextpnr.log").write_text(run_nextpnr(chip, options, scratch, watch), "utf-8")
            for file in () if pins is None else (DESIGN, CONFIGURATION):
                compressed = gzip.compress((scratch / file).read_bytes(), compresslevel=1)
                (folder / f"{file}.gz").write_bytes(compressed)
            (folder / "report.json").write_bytes((scratch / "report.json").read_bytes())

    sources = sorted(Path(__file__).parent.glob("placement/*.py")) if own_placer else []
    placer = (path.read_bytes() for path in sources)
    folder = cached("routing", [packed.path.parent.name, *options, *placer], make)
    report = json.loads((folder / "report.json").read_bytes())
    clocks, luts = report["fmax"].values(), report["utilization"][LOGIC_CELLS[chip.family]]["used"]
    if not clocks:
        raise CheckError("the design has no path from one register to another, so no clock rate")
    fmax_mhz = min(clock["achieved"] for clock in clocks)
    ffs = len(FLIP_FLOPS.findall(netlist.path.read_bytes()))
    return Routed(folder, seed, fmax_mhz, luts, ffs, packed.brams)


def _placed(packed: Packed, chip: Chip, seed: int, watch: Watch) -> bytes:
    """Pin each packed cell to a site. nextpnr checks those, and places the few cells left."""
    # Numba is slow to import, and most commands place nothing.
    from xnorforge.boards.flow.placement.anneal import place

    design = packed.load()
    module = design["modules"]["top"]
    for name, site in place(module, chip.device, seed, lambda: watch(None)).items():
        module["cells"][name]["attributes"]["BEL"] = site
    return json.dumps(design).encode()
