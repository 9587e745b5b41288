"""From a network to a build folder, with a bitstream that meets timing."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from sysconfig import get_python_version

from xnorforge.base.cache import cached
from xnorforge.base.errors import CheckError
from xnorforge.base.files import write_file
from xnorforge.boards.catalog.board import Board
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.flow.bitstream import Bitstream, make_bitstream
from xnorforge.boards.flow.ceilings import ceiling_mhz
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.nextpnr import Watch
from xnorforge.boards.flow.options import BuildOptions
from xnorforge.boards.flow.packing import pack
from xnorforge.boards.flow.pll import fastest_clock
from xnorforge.boards.flow.routing import Routed, place_and_route
from xnorforge.boards.flow.search import Found, Limits, search_seeds
from xnorforge.boards.flow.shell import pin_constraints, shell_rtlil
from xnorforge.boards.flow.synthesis import synthesize
from xnorforge.boards.flow.toolchain import versions
from xnorforge.boards.manifest import (
    VERILOG_TOP,
    Build,
    build_files,
    read_build,
    require_writable_build,
    write_build,
)
from xnorforge.boards.protocol import allowed_bauds, baud_step, choose_baud, link_rate
from xnorforge.boards.system import board_system
from xnorforge.compiler.design import Design, compile_network
from xnorforge.compiler.export.verilog import to_verilog
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.planner import choose_plan
from xnorforge.compiler.planning.target import Target
from xnorforge.model.native import fingerprint
from xnorforge.model.network import Network

BUDGET_SECONDS = {"ice40": 540, "ecp5": 1620}
PACKING_SHARE = 0.06  # of the budget, kept for the steps after the search
ROUTER_SHARE = 1 / 2  # of the budget, after which a smaller design is the better hope
SHRINK = 0.9
LEAST_FILL = 0.2

log = logging.getLogger(__name__)


def build(
    network: Network,
    board: Board,
    folder: Path,
    target: Target | None = None,
    options: BuildOptions | None = None,
    force: bool = False,
) -> Build:
    """Plan, place and route for `board`, which takes the place of the target's device."""
    aim = replace(target or Target(), device=board.device)
    options = options or BuildOptions()
    bauds = allowed_bauds(board, options.baud)
    require_writable_build(folder, board, network, force)

    def make(entry: Path) -> None:
        _build_into(entry, network, board, aim, options)

    key = [fingerprint(network), repr((board, aim, options, bauds)), *_recipe()]
    made = read_build(cached("build", key, make))
    for note in made.facts["notes"]:
        log.warning("Note: %s", note)
    result = replace(made, folder=folder)
    write_build(result, made.bitstream.read_bytes(), made.verilog.read_text("utf-8"), force)
    return result


def default_budget(board: Board) -> float:
    """Larger ECP5s than the 25F get more, in proportion to their cells."""
    return BUDGET_SECONDS[board.chip.family] * max(1, round(board.device.luts / 24_000))


def _limits(board: Board, options: BuildOptions) -> Limits:
    usual = default_budget(board)
    budget = options.time_budget or usual
    deadline = time.monotonic() + budget * (1 - PACKING_SHARE)
    return Limits(deadline, max(budget, usual) * ROUTER_SHARE, options.seeds)


def _recipe() -> Iterator[str | bytes]:
    """All the code that goes into a bitstream."""
    # Amaranth names signals from Python's bytecode, and the names sway the placement.
    yield from (versions(), version("amaranth"), get_python_version())
    for package in ("hw", "compiler", "boards"):
        for source in sorted(Path(str(files(f"xnorforge.{package}"))).rglob("*.py")):
            yield source.read_bytes()


def _build_into(
    folder: Path, network: Network, board: Board, target: Target, options: BuildOptions
) -> None:
    notes, limits = [], _limits(board, options)
    fill, plan = 1.0, choose_plan(network, target)
    while True:
        design = compile_network(network, plan)
        try:
            found = _implement(design, board, target, limits, options.margin)
            break
        except NoFitError as failure:
            fill, plan = _smaller(design, target, fill, failure)
            notes.append(
                f"a design of {design.cycles_per_inference:,} cycles an inference did not place "
                f"and route ({failure}), so the planner chose a smaller one, at fill {fill:.2f}"
            )
            log.warning("That did not place and route (%s); trying fill %.2f", failure, fill)
    routed, clock = found.routed, found.clock
    baud = choose_baud(clock.hz, allowed_bauds(board, options.baud))
    log.info("Setting the clock to %.2f MHz and the link to %d baud", clock.mhz, baud)
    bitstream = make_bitstream(routed, board.chip, clock, baud_step(clock.hz, baud))
    deployment = Deployment.of(design)
    checked = _check(bitstream, board, deployment, clock.hz, baud)
    facts = {
        "board": board.name,
        "luts": routed.luts,
        "ffs": routed.ffs,
        "brams": routed.brams,
        "clock_mhz": clock.mhz,
        "fmax_mhz": routed.fmax_mhz,
        "ceiling_mhz": ceiling_mhz(board.chip, design.outline.brams, design.outline.sprams),
        "margin": options.margin,
        "checked_answers": checked,
        "cycles_per_inference": design.cycles_per_inference,
        "latency_cycles": design.latency_cycles,
        "inferences_per_second": clock.hz / design.cycles_per_inference,
        "baud": baud,
        "link_inferences_per_second": link_rate(design.ports, baud),
        "pll": clock.parameters,
        "seed": routed.seed,
        "seeds_tried": found.seeds_tried,
        "fill": fill,
        "notes": notes,
        "tools": versions(),
    }
    made = Build(folder, board, deployment, clock.hz, baud, facts)
    verilog = to_verilog(board_system(design), VERILOG_TOP)
    for name, contents in build_files(made, bitstream.bits, verilog).items():
        write_file(folder / name, contents)


def _check(
    bitstream: Bitstream, board: Board, deployment: Deployment, clock_hz: float, baud: int
) -> int:
    # Numba is slow to import, and most commands build nothing.
    from xnorforge.boards.flow.gates.check import check_netlist

    log.info("Simulating the routed netlist")
    start = time.monotonic()
    checked = check_netlist(bitstream.netlist, board.chip.family, deployment, clock_hz, baud)
    log.info("Its %d answers are right (%.0f s)", checked, time.monotonic() - start)
    return checked


def _implement(
    design: Design, board: Board, target: Target, limits: Limits, margin: float
) -> Found:
    log.info("Synthesising for %s: %d cycles an inference", board.name, design.cycles_per_inference)
    top = shell_rtlil(board_system(design, board.chip.family), board)
    netlist = synthesize({"top.il": top}, board.device)
    pins = pin_constraints(board)
    cells = pack(netlist, board.chip, pins).luts
    if target.max_cells is not None and cells > target.max_cells:
        reason = f"it needs {cells:,} cells and --max-cells is {target.max_cells:,}"
        raise NoFitError(reason, target.max_cells / cells)

    def route(seed: int, watch: Watch) -> Routed:
        routed = place_and_route(netlist, board.chip, seed, pins, watch)
        # No slower clock mends this, and it does not show in fmax.
        if "Hold/min time violation" in (routed.folder / "nextpnr.log").read_text("utf-8"):
            raise NoFitError("a register's hold time is missed")
        return routed

    log.info("Placing and routing")
    return search_seeds(
        route, lambda fmax: fastest_clock(board, design.outline, fmax, margin), limits
    )


def _smaller(design: Design, target: Target, fill: float, why: NoFitError) -> tuple[float, Plan]:
    """Lower the fill until the planner gives another design."""
    step = SHRINK if why.share is None else why.share * 0.97
    while (fill := fill * step) >= LEAST_FILL:
        try:
            plan = choose_plan(design.network, target, fill)
        except CheckError:
            break
        if plan != design.plan:
            return fill, plan
        step = SHRINK
    raise CheckError(
        f"the design does not place and route ({why}), and no smaller one meets the target. "
        "Choose a larger board, or allow more --cycles or a longer --time-budget."
    )
