"""From a network to a build folder, with a bitstream that meets timing."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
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
from xnorforge.boards.flow.clocking import ceiling_mhz, fastest_clock
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.fitting import Fitted, Fitting
from xnorforge.boards.flow.options import BuildOptions
from xnorforge.boards.flow.search import Limits
from xnorforge.boards.flow.shell import pin_constraints, top_sources
from xnorforge.boards.flow.synthesis import synthesize
from xnorforge.boards.flow.toolchain import versions
from xnorforge.boards.host.payloads import link_rate
from xnorforge.boards.manifest import (
    Build,
    build_files,
    read_build,
    require_writable_build,
    write_build,
)
from xnorforge.boards.system import board_system, board_verilog
from xnorforge.boards.transports import Transport
from xnorforge.compiler.design import Design, compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.planner import choose_plan
from xnorforge.compiler.planning.target import Target
from xnorforge.model.native import fingerprint
from xnorforge.model.network import Network

# More seeds gain a few percent, which is worth the wait only to a user who gives a time budget.
USUAL_SEEDS = 2
FINISHING_SHARE = 0.06  # of the budget, kept for the bitstream and its check
ROUTER_SHARE = 1 / 2  # of the budget, after which another placer or design is the better hope
# The fill is the share of its usual room that the planner may use. After a jam it falls by this
# factor. A smaller step keeps more speed, but may take more builds to find a design that routes.
SHRINK = 0.9
# With too many cells it falls to the share that would fit, times this, as the planner's estimate
# of the next design may be low too.
ESTIMATE_ALLOWANCE = 0.97
# A design that fails with this little of the chip does not fail for want of room.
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
    options = options or BuildOptions()
    transport = options.transport
    bauds = transport.allowed_bauds(board, options.baud)
    # These refuse a link that lacks its pins or its address, before any time is spent.
    link = pin_constraints(board, transport), transport.describe(board, max(bauds))
    aim = replace(target or Target(), device=board.device, link=transport.surcharge(board))
    require_writable_build(folder, board, network, force)

    def make(entry: Path) -> None:
        _build_into(entry, network, board, aim, options)

    key: list[str | bytes] = [
        fingerprint(network),
        repr((board, aim, options, bauds, link)),
        transport.library(board),
    ]
    key += _code_and_tools()
    made = read_build(cached("build", key, make))
    for note in made.facts["notes"]:
        log.warning("Note: %s", note)
    result = replace(made, folder=folder)
    write_build(result, made.bitstream.read_bytes(), made.verilog.read_text("utf-8"), force)
    return result


def _limits(board: Board, options: BuildOptions) -> Limits:
    usual = FLOW_FAMILIES[board.chip.family].budget_seconds(board.device)
    budget = options.time_budget or usual
    deadline = time.monotonic() + budget * (1 - FINISHING_SHARE)
    seeds = options.seeds or (None if options.time_budget else USUAL_SEEDS)
    return Limits(deadline, max(budget, usual) * ROUTER_SHARE, seeds)


def _code_and_tools() -> Iterator[str | bytes]:
    """All the code that goes into a bitstream. `model` gives the thresholds of raw inputs."""
    # Amaranth names signals from Python's bytecode, and the names sway the placement.
    yield from (versions(), version("amaranth"), get_python_version())
    for package in ("model", "hw", "compiler", "boards"):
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
            found, placer, placer_notes = _implement(design, board, target, options, limits)
            break
        except NoFitError as failure:
            fill, plan = _smaller(design, target, fill, failure)
            notes.append(
                f"a design of {design.cycles_per_inference:,} cycles an inference did not place "
                f"and route ({failure}), so the planner chose a smaller one, at fill {fill:.2f}"
            )
            log.warning("That did not place and route (%s); trying fill %.2f", failure, fill)
    routed, clock = found.routed, found.clock
    transport = options.transport
    baud = transport.choose_baud(clock.hz, transport.allowed_bauds(board, options.baud))
    log.info("Setting the clock to %.2f MHz, for %s", clock.mhz, transport.describe(board, baud))
    bitstream = make_bitstream(routed, board.chip, clock, transport.settings(clock.hz, baud))
    deployment = Deployment.of(design)
    checked = _check(bitstream, board, deployment, clock.hz, transport, baud)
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
        **transport.to_dict(),
        "link_description": transport.describe(board, baud),
        "link_clocks_fmax_mhz": routed.pin_clocks_mhz,
        "baud": baud,
        "link_inferences_per_second": link_rate(design.ports, transport.bytes_per_second(baud)),
        "pll": clock.parameters,
        "placer": placer,
        "seed": routed.seed,
        "seeds_tried": found.seeds_tried,
        "fill": fill,
        "notes": [*notes, *placer_notes],
        "tools": versions(),
    }
    made = Build(folder, board, deployment, clock.hz, baud, facts, transport)
    verilog = board_verilog(design, board, transport)
    for name, contents in build_files(made, bitstream.bits, verilog).items():
        write_file(folder / name, contents)


def _check(
    bitstream: Bitstream,
    board: Board,
    deployment: Deployment,
    clock_hz: float,
    transport: Transport,
    baud: int,
) -> int:
    # Numba is slow to import, and most commands build nothing.
    from xnorforge.boards.flow.gates.check import check_netlist

    log.info("Simulating the routed netlist")
    start = time.monotonic()
    netlist, family = bitstream.netlist, board.chip.family
    checked = check_netlist(netlist, family, deployment, clock_hz, transport, baud)
    log.info("Its %d answers are right (%.0f s)", checked, time.monotonic() - start)
    return checked


def _implement(
    design: Design, board: Board, target: Target, options: BuildOptions, limits: Limits
) -> Fitted:
    log.info("Synthesising for %s: %d cycles an inference", board.name, design.cycles_per_inference)
    transport = options.transport
    system = board_system(design, board.chip.family, transport)
    netlist = synthesize(top_sources(system, board, transport), board.device)
    clock_for = partial(fastest_clock, board, design.outline, margin=options.margin)
    pins = pin_constraints(board, transport)
    clocks = transport.pin_clocks(max(transport.allowed_bauds(board, options.baud)))
    needed = {pin: hz / 1e6 / (1 - options.margin) for pin, hz in clocks.items()}
    fitting = Fitting(netlist, board.chip, pins, target.max_cells, clock_for, limits, needed)
    return fitting.fit(options.placer)


def _smaller(design: Design, target: Target, fill: float, why: NoFitError) -> tuple[float, Plan]:
    """Lower the fill until the planner gives another design."""
    step = SHRINK if why.share is None else why.share * ESTIMATE_ALLOWANCE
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
