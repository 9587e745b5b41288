"""The steps from a network to a board, as the Python API and the verbs both take them."""

from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from xnorforge.boards.catalog import find_board
from xnorforge.boards.flow import build as building
from xnorforge.boards.flow.options import MARGIN, BuildOptions, Placer, read_margin
from xnorforge.boards.host import flash as flashing
from xnorforge.boards.manifest import Build, read_build
from xnorforge.boards.transports import DEFAULT_TRANSPORT, make_transport
from xnorforge.compiler.buses import DEFAULT_BUS, Bus, behind_bus, make_core
from xnorforge.compiler.design import Design, compile_network
from xnorforge.compiler.export.axi import DEFAULT_NAME
from xnorforge.compiler.export.files import write_core
from xnorforge.compiler.planning.planner import choose_plan
from xnorforge.compiler.planning.target import Goal, Target
from xnorforge.model.network import Network
from xnorforge.sim import verify as verifying
from xnorforge.tools.checkup import Finding, check_up
from xnorforge.tools.options.target import make_target
from xnorforge.tools.report import require_writable_report, write_report


def compile_model(
    network: Network,
    board: str | Path | None = None,
    *,
    cycles: int | None = None,
    goal: Goal | None = None,
    reloadable: bool = False,
    max_cells: int | None = None,
    max_brams: int | None = None,
    raw_inputs: bool = False,
    raw_bits: int | None = None,
    raw_scale: float | None = None,
    width: int | None = None,
    bus: Bus = DEFAULT_BUS,
) -> Design:
    """The best design to `generate` for a board, for at most `cycles` clocks an inference, or both.

    `width` and `bus` are those that you will give to `generate`.
    """
    aims = {"cycles": cycles, "goal": goal, "reloadable": reloadable}
    bounds = {"max_cells": max_cells, "max_brams": max_brams}
    raw = {"raw_inputs": raw_inputs, "raw_bits": raw_bits, "raw_scale": raw_scale}
    target = make_target(board, **aims, **bounds, **raw, stock=True, width=width)
    return compile_network(network, choose_plan(network, behind_bus(target, network, bus)))


def generate(
    design: Design,
    folder: str | Path,
    *,
    name: str = DEFAULT_NAME,
    width: int | None = None,
    bus: Bus = DEFAULT_BUS,
    force: bool = False,
) -> dict[str, Any]:
    """Write the design as a core behind `bus`, with its testbench and its C. Gives the report."""
    return write_core(make_core(design, name, width, bus), Path(folder), force)


def verify(
    design: Design,
    data: ArrayLike | None = None,
    *,
    name: str = DEFAULT_NAME,
    width: int | None = None,
    bus: Bus = DEFAULT_BUS,
    netlist: bool = False,
    waveform: str | Path | None = None,
    force: bool = False,
) -> verifying.Verification:
    """Simulate what `generate` writes, or the chip's `netlist`, against the golden model.

    Without `data`, the inputs are random or lie on the thresholds. `waveform` is a VCD to write.
    """
    inputs = None if data is None else design.encode(data)
    vcd = None if waveform is None else Path(waveform)
    return verifying.verify(design, inputs, netlist, name, width, vcd, force, bus)


def build(
    network: Network,
    board: str | Path,
    folder: str | Path,
    *,
    cycles: int | None = None,
    goal: Goal | None = None,
    reloadable: bool = False,
    max_cells: int | None = None,
    max_brams: int | None = None,
    raw_inputs: bool = False,
    raw_bits: int | None = None,
    raw_scale: float | None = None,
    time_budget: float | None = None,
    seeds: int | None = None,
    margin: float | str = MARGIN,
    baud: int | None = None,
    placer: Placer = "own",
    link: str = DEFAULT_TRANSPORT.name,
    ip: str | None = None,
    spi_pins: str | None = None,
    force: bool = False,
) -> Build:
    """Write a bitstream that meets timing, and report.html. The figures are in `.facts`."""
    raw: dict[str, Any] = {"raw_inputs": raw_inputs, "raw_bits": raw_bits, "raw_scale": raw_scale}
    target = Target(None, cycles, goal, reloadable, max_cells, max_brams, **raw)
    transport = make_transport(link, ip=ip, spi_pins=spi_pins)
    options = BuildOptions(time_budget, seeds, read_margin(margin), baud, placer, transport)
    require_writable_report(Path(folder), force)
    made = building.build(network, find_board(board), Path(folder), target, options, force)
    write_report(made, force)
    return made


def flash(
    folder: Build | str | Path, *, write_flash: bool = False, cable: str | None = None
) -> flashing.Programming:
    """Program a board with a build: its SRAM where it can be, unless `write_flash`."""
    made = folder if isinstance(folder, Build) else read_build(Path(folder))
    return flashing.flash(made, write_flash, cable)


def doctor(board: str | Path | None = None) -> list[Finding]:
    """Check the tools and USB access, for one board or for all."""
    return check_up(None if board is None else find_board(board))
