"""The planner's estimates against packed sizes: of whole boards, and of cores under stock tools."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any

import numpy as np

from bench.cnns import MOST_WEIGHTS, random_cnn
from bench.designs import HEADS, random_bits, random_network, sparsened
from bench.pool import side_by_side
from bench.raw_inputs import with_random_encoder
from bench.shapes import random_shapes
from bench.stock import stock_netlist, stock_size
from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow.packing import pack
from xnorforge.boards.flow.shell import pin_constraints, shell_rtlil
from xnorforge.boards.flow.synthesis import synthesize
from xnorforge.boards.system import board_system
from xnorforge.compiler import estimate
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export import stock_cost
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.files import core_verilog
from xnorforge.compiler.families import FAMILIES
from xnorforge.compiler.lowering import with_weights
from xnorforge.compiler.planning.planner import choose_plan
from xnorforge.compiler.planning.target import Goal, Target

Row = dict[str, Any]
Case = tuple[str, AxiCore]

# The cost models are fitted on the designs of seeds below this.
FIRST_UNSEEN_SEED = 1100
DESIGNS, FITTED_DESIGNS, FITTED_STOCK_DESIGNS = 16, 24, 48
FULL_SHAPES = ((784, 64, 64, 64, 10), (784, 100, 10), (600, 84, 107, 72, 124, 5), (784, 32, 32, 10))
FULL_CHAINS: dict[tuple[int, ...], Goal] = {
    (100, 40, 20, 10): "latency",
    (200, 32, 16, 4): "latency",
    (64, 48, 24, 8): "throughput",
    (48, 40, 30, 10): "throughput",
}
# How strongly each factor is held to 1, as a part that is small in every design says little.
RIDGE = 0.05
GOALS: tuple[Goal, ...] = ("throughput", "throughput", "latency", "area")
SCANNER_HEADINGS = ("convolvers", "windows", "stations")
WIDTHS = (None, None, None, 8, 32, 64)


def designs(first_seed: int, stock: bool) -> Iterator[Case]:
    """What the planner makes of random shapes, bits, goals and shares of the chip."""
    for seed in count(first_seed):
        draw, board = random.Random(seed), ("icebreaker", "ulx3s-25f")[seed % 2]
        hidden = (round(2 ** draw.uniform(3, 7.2)) for _ in range(draw.randint(1, 4)))
        widths = (round(2 ** draw.uniform(4, 9.7)), *hidden, draw.randint(2, 20))
        few_bits = random_bits(len(widths) - 1, seed, most=4) if seed % 3 == 2 else {}
        network = random_network(widths, **few_bits)
        goal, fill = draw.choice(GOALS), draw.uniform(0.2, 1)
        width = draw.choice(WIDTHS) if stock else None
        target = Target(BOARDS[board].device, goal=goal, stock=stock, width=width)
        with suppress(CheckError):
            design = compile_network(network, choose_plan(network, target, fill))
            yield board, AxiCore(design, width=width)


def scanners(first_seed: int, stock: bool) -> Iterator[Case]:
    """The same for convolutional shapes. They fill at most half a 25F, to keep synthesis short."""
    for seed in count(first_seed):
        draw, board = random.Random(seed), ("icebreaker", "ulx3s-25f")[seed % 2]
        network = random_cnn(seed, MOST_WEIGHTS["icebreaker"])
        goal, fill = draw.choice(GOALS), draw.uniform(0.4, 1) / (1 + seed % 2)
        target = Target(BOARDS[board].device, goal=goal, stock=stock)
        with suppress(CheckError):
            yield board, AxiCore(compile_network(network, choose_plan(network, target, fill)))


def raw_designs(first_seed: int, stock: bool) -> Iterator[Case]:
    """Small designs with the encoder on the chip, so that it is a good part of each."""
    for seed in count(first_seed):
        draw, board = random.Random(seed), ("icebreaker", "ulx3s-25f")[seed % 2]
        widths = draw.choice([24, 60, 96, 240]), draw.randint(8, 24), draw.randint(2, 10)
        network = random_network(widths, bits=draw.choice([None, None, None, 2, 4, 6]))
        network = with_random_encoder(network, seed)
        cycles = round(network.encoder.features * 2 ** draw.uniform(0.5, 4)) + 16
        target = Target(BOARDS[board].device, cycles, stock=stock, raw_inputs=True)
        with suppress(CheckError):
            yield board, AxiCore(compile_network(network, choose_plan(network, target)))


def sparse_designs(first_seed: int, stock: bool) -> Iterator[Case]:
    """Tables and pruned layers, of random shapes and bits, at one sample a clock."""
    for seed in count(first_seed):
        draw, board = random.Random(seed), ("icebreaker", "ulx3s-25f")[seed % 2]
        hidden = (round(2 ** draw.uniform(5, 9)) for _ in range(draw.randint(1, 3)))
        widths = (round(2 ** draw.uniform(5, 9)), *hidden, draw.randint(2, 12))
        few_bits = random_bits(len(widths) - 1, seed, most=4) if seed % 3 == 2 else {}
        network = random_network(widths, draw.choice(HEADS), **few_bits)
        network = sparsened(network, seed, kept=draw.uniform(0.03, 0.3), tables=0.6)
        with suppress(CheckError):
            plan = choose_plan(network, Target(BOARDS[board].device, cycles=1, stock=stock))
            yield board, AxiCore(compile_network(network, plan))


def compare_board(board_name: str, core: AxiCore) -> Row:
    board, design = BOARDS[board_name], core.design
    top = shell_rtlil(board_system(design, board.chip.family), board)
    packed = pack(synthesize({"top.il": top}, board.device), board.chip, pin_constraints(board))
    estimated = design.estimate.luts + estimate.link_cells(design.outline), design.estimate.brams
    return _row(board_name, core, (packed.luts, packed.brams), estimated)


def compare_stock(board_name: str, core: AxiCore) -> Row:
    chip = BOARDS[board_name].chip
    netlist = stock_netlist({"core.v": core_verilog(core, chip.family)}, chip.family, core.name)
    estimated = stock_cost.stock_estimate(core.design.outline, core.shape)
    row = _row(board_name, core, stock_size(netlist, chip), estimated[:2])
    return row | {"--width": core.width or ""}


def _row(board: str, core: AxiCore, packed: Sequence[int], estimated: Sequence[int]) -> Row:
    return {
        "shape": core.design.network.shape,
        "terms": max((len(each.terms) for each in with_weights(core.design.layers)), default=0),
        "board": board,
        "plan": str(core.design.plan),
        "cells": packed[0],
        "estimated": estimated[0],
        "error, %": round(100 * (estimated[0] / packed[0] - 1), 1),
        "block RAMs": packed[1],
        "estimated RAMs": estimated[1],
    }


def estimate_rows() -> Iterator[Row]:
    return side_by_side(compare_board, islice(designs(FIRST_UNSEEN_SEED, False), DESIGNS))


def stock_estimate_rows() -> Iterator[Row]:
    return side_by_side(compare_stock, islice(designs(FIRST_UNSEEN_SEED, True), DESIGNS))


def scanner_estimate_rows() -> Iterator[Row]:
    return _in_both_flows(scanners, DESIGNS)


def raw_estimate_rows() -> Iterator[Row]:
    return _in_both_flows(raw_designs, DESIGNS // 2)


def sparse_estimate_rows() -> Iterator[Row]:
    return _in_both_flows(sparse_designs, DESIGNS // 2)


def _in_both_flows(draw: Callable[[int, bool], Iterator[Case]], number: int) -> Iterator[Row]:
    """For `build`, and then for stock tools."""
    for stock, compare in ((False, compare_board), (True, compare_stock)):
        cases = islice(draw(FIRST_UNSEEN_SEED, stock), number)
        yield from (row | {"stock": stock} for row in side_by_side(compare, cases))


def scanner_fit_rows() -> Iterator[Row]:
    """The factors that only scanners use, for both flows. Fit the others first."""
    for stock, compare in ((False, compare_board), (True, compare_stock)):
        cases, counted = list(islice(scanners(0, stock), FITTED_DESIGNS)), []
        for _, core in cases:
            outline, family = core.design.outline, core.design.outline.family
            parts = stock_cost.tally(outline, core.shape) if stock else estimate.tally(outline)
            own = {heading: parts.pop(heading) for heading in SCANNER_HEADINGS}
            known = estimate.corrected(
                parts, (family.stock_flow if stock else family.own_flow).factors
            )
            counted.append((own, known + (0 if stock else estimate.link_cells(outline))))
        rows = _fit(counted, list(side_by_side(compare, cases)))
        yield from (row | {"stock": stock} for row in rows)


def fit_rows() -> Iterator[Row]:
    """The factors for each family's `own_flow`."""
    cases = [*_full_designs(False), *islice(designs(0, False), FITTED_DESIGNS)]
    outlines = [core.design.outline for _, core in cases]
    counted = [(estimate.tally(outline), estimate.link_cells(outline)) for outline in outlines]
    return _fit(counted, list(side_by_side(compare_board, cases)))


def stock_fit_rows() -> Iterator[Row]:
    """The factors for each family's `stock_flow`."""
    cases = [*_full_designs(True), *islice(designs(0, True), FITTED_STOCK_DESIGNS)]
    counted = [(stock_cost.tally(core.design.outline, core.shape), 0) for _, core in cases]
    return _fit(counted, list(side_by_side(compare_stock, cases)))


def _full_designs(stock: bool) -> Iterator[Case]:
    """Random shapes seldom fill a UP5K, which is where the estimate matters most."""
    cases: list[tuple[tuple[int, ...], Goal]] = [(widths, "throughput") for widths in FULL_SHAPES]
    if stock:
        cases += [(widths, "throughput") for widths in islice(random_shapes(), 10)]
        cases += FULL_CHAINS.items()
    for widths, goal in cases:
        network = random_network(widths)
        plan = choose_plan(network, Target(BOARDS["icebreaker"].device, goal=goal, stock=stock))
        yield "icebreaker", AxiCore(compile_network(network, plan))


def _fit(
    counted: Sequence[tuple[Mapping[str, float], float]], rows: Sequence[Row]
) -> Iterator[Row]:
    """Least squares on the relative error. Each design has its parts, and cells that are known."""
    names = [name for name in counted[0][0] if any(parts[name] for parts, _ in counted)]
    for family in FAMILIES:
        cases = [
            (np.array([parts[name] for name in names]) / row["cells"], 1 - known / row["cells"])
            for (parts, known), row in zip(counted, rows, strict=True)
            if BOARDS[row["board"]].chip.family == family
        ]
        matrix = np.vstack([*(shares for shares, _ in cases), RIDGE * np.eye(len(names))])
        wanted = np.array([share for _, share in cases] + [RIDGE] * len(names))
        factors = np.linalg.lstsq(matrix, wanted)[0]
        yield {"family": family, **dict(zip(names, factors.round(2).tolist(), strict=True))}
