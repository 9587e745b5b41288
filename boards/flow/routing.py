"""Place and route: one netlist, one seed."""

import gzip
import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from xnorforge.base.cache import cached
from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.nextpnr import Watch, run_nextpnr, unwatched
from xnorforge.boards.flow.options import Placer
from xnorforge.boards.flow.packing import Packed, pack
from xnorforge.boards.flow.synthesis import Netlist

DESIGN, CONFIGURATION = "routed.json", "configuration.txt"


@dataclass(frozen=True)
class Routed:
    """`folder` holds nextpnr's log and report, and the routed design if it has pins.

    In a design with a PLL, `fmax_mhz` is for its clock, and `pin_clocks_mhz` for any others.
    """

    folder: Path
    seed: int
    fmax_mhz: float
    luts: int
    ffs: int
    brams: int
    pin_clocks_mhz: Mapping[str, float] = field(default_factory=dict)

    def read(self, name: str) -> str:
        """The `DESIGN` or its `CONFIGURATION`."""
        return gzip.decompress((self.folder / f"{name}.gz").read_bytes()).decode()


def place_and_route(
    netlist: Netlist,
    chip: Chip,
    seed: int = 1,
    pins: str | None = None,
    watch: Watch = unwatched,
    placer: Placer = "own",
) -> Routed:
    """Without the text of pin constraints in `pins`, nextpnr chooses the pins and only measures."""
    family, own = FLOW_FAMILIES[chip.family], placer == "own"
    packed = pack_for(placer, netlist, chip, pins, watch)
    options = ["--json=design.json", f"--seed={seed}", "--report=report.json"]
    if own:
        options.append("--no-pack")
    elif pins is not None:
        options.append(f"{family.pins_option}=pins")
    if pins is not None:
        options += [f"--write={DESIGN}", f"{family.configuration_option}={CONFIGURATION}"]

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            design = _placed(packed, chip, seed, watch) if own else netlist.path.read_bytes()
            (scratch / "design.json").write_bytes(design)
            (scratch / "pins").write_text(pins or "")
            (folder / "nextpnr.log").write_text(run_nextpnr(chip, options, scratch, watch), "utf-8")
            if pins is not None:
                for file in (DESIGN, CONFIGURATION):
                    compressed = gzip.compress((scratch / file).read_bytes(), compresslevel=1)
                    (folder / f"{file}.gz").write_bytes(compressed)
            (folder / "report.json").write_bytes((scratch / "report.json").read_bytes())

    paths = sorted(Path(__file__).parent.glob("placement/*.py")) if own else []
    sources = (path.read_bytes() for path in paths)
    folder = cached("routing", [packed.path.parent.name, *options, *sources], make)
    report = json.loads((folder / "report.json").read_bytes())
    luts = report["utilization"][family.logic_cell_type]["used"]
    clocks = {net: clock["achieved"] for net, clock in report["fmax"].items()}
    if not clocks:
        raise CheckError("the design has no path from one register to another, so no clock rate")
    from_pins = {net: found[1] for net in clocks if (found := re.fullmatch(family.pin_clock, net))}
    pin_clocks = {pin: clocks.pop(net) for net, pin in from_pins.items() if len(clocks) > 1}
    flip_flop = f'"type":"(?:{family.flip_flop_types})"'.encode()
    ffs = len(re.findall(flip_flop, netlist.path.read_bytes()))
    return Routed(folder, seed, min(clocks.values()), luts, ffs, packed.brams, pin_clocks)


def pack_for(
    placer: Placer, netlist: Netlist, chip: Chip, pins: str | None, watch: Watch = unwatched
) -> Packed:
    """The cells that this placer has to place.

    nextpnr forgets which cells form a carry chain when it reads a packed design back. So its own
    placer must start from the netlist, and goes without our passes over the packed cells.
    """
    return pack(netlist, chip, pins, watch, improve=placer == "own")


def _placed(packed: Packed, chip: Chip, seed: int, watch: Watch) -> bytes:
    """Pin each packed cell to a site. nextpnr checks those, and places the few cells left."""
    # Numba is slow to import, and most commands place nothing.
    from xnorforge.boards.flow.placement.anneal import place

    design = packed.load()
    module = design["modules"]["top"]
    for name, site in place(module, chip.device, seed, lambda: watch(None)).items():
        module["cells"][name]["attributes"]["BEL"] = site
    return json.dumps(design).encode()
