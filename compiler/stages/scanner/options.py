"""The folds worth weighing for one layer of a scanner, each with about what it would take."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from math import inf, prod
from operator import add
from typing import NamedTuple

from xnorforge.compiler.cells import Tally
from xnorforge.compiler.memories import (
    Memory,
    in_blocks,
    may_be_logic,
    memory_cells,
    memory_registers,
)
from xnorforge.compiler.stages.arrays import WIDEST_SIMD, part_sizes
from xnorforge.compiler.stages.scanner.cost import (
    convolver_cells,
    convolver_registers,
    pooler_cells,
    ring_estimate,
)
from xnorforge.compiler.stages.scanner.folds import Fold, Folded, Scanned
from xnorforge.compiler.stages.scanner.stations import column_kinds_of_lanes, poolings
from xnorforge.compiler.stages.scanner.strips import strips_for
from xnorforge.compiler.stages.stage import Setting
from xnorforge.hw.pipeline import address_width

# Beyond these, no chip of ours gains, and the search only takes longer.
MOST_LANES = 16
MOST_TAPS = 64
BURSTS = 3
# A word fills about these shares of a block RAM's width.
WORD_SHARES = (0.25, 0.5, 1, 2, 4)


class Cost(NamedTuple):
    """The `burden` is the cells and any registers beside them, as either may run out first."""

    blocks: int = 0
    sprams: int = 0
    burden: float = 0
    cells: float = 0

    def plus(self, other: "Cost") -> "Cost":
        return Cost(*map(add, self, other))


class Way(NamedTuple):
    """A fold, with the pools after it."""

    cost: Cost
    cycles: int
    fold: Fold


class Options:
    def __init__(self, scanned: Scanned, setting: Setting) -> None:
        self.scanned, self.setting, self.family = scanned, setting, setting.family
        self.costed, self.pooled = cache(self._costed), cache(self._pooled)
        self.rom = cache(self._rom)
        layer, geometry = scanned.layer, scanned.geometry
        bits = self.family.block_shapes[0][1] / layer.readout.thresholds.bit_length()
        counts = (-(-layer.neurons // max(2, int(bits * share))) for share in WORD_SHARES)
        self.words = sorted({-(-layer.neurons // n) for n in ([1] if scanned.is_last else counts)})
        self.lanes = sorted(part_sizes([geometry.outputs.width], MOST_LANES))
        rows, columns = geometry.window.rows.kernel, geometry.window.columns.kernel
        taps = [(1, n) for n in _divisors(columns)] + [(n, columns) for n in _divisors(rows)[1:]]
        self.taps = [(down, across) for down, across in taps if down * across <= MOST_TAPS]
        shapes = self.family.block_shapes
        self.dense_depths = [depth for depth, bits in shapes if depth * bits == prod(shapes[0])]
        strips = strips_for(geometry.image, geometry.outputs, 1, 1)
        self.ring_width = ring_estimate(geometry.image, geometry.window, strips)

    @property
    def slowest(self) -> int:
        """A pace that the smallest fold keeps."""
        smallest = Folded(self.scanned, Fold(self.words[-1]), 1)
        return max(smallest.strips.cycles, self.pooled(1, False).cycles)

    def ways(self, word_in: int, pace: int, sprams: int) -> Iterator[Way]:
        """For each word, those that no other beats in both blocks and burden."""
        for word in self.words:
            wide, least = self.pooled(word, False).cycles > pace, dict[int, float]()
            if self.pooled(word, wide).cycles > pace:
                continue
            folds = (fold._replace(wide_pools=wide) for fold in self.folds(word_in, word, pace))
            for way in sorted(way for fold in folds for way in self.costed(fold, word_in)):
                cost = way.cost
                fits = way.cycles <= pace and cost.sprams <= sprams
                if fits and cost.burden < least.get(cost.sprams, inf):
                    least[cost.sprams] = cost.burden
                    yield way

    def folds(self, word_in: int, word: int, pace: int) -> Iterator[Fold]:
        """With as few columns as keep the pace, or more if their weights then fill blocks."""
        layer, outputs = self.scanned.layer, self.scanned.geometry.outputs
        whole, words = (
            Folded(self.scanned, Fold(word), word_in).term_steps,
            -(-layer.neurons // word),
        )
        for down, across in self.taps:
            steps = whole // (down * across)
            if down * across > 1 and down * across * word_in > WIDEST_SIMD:
                return
            for lanes in self.lanes:
                groups = outputs.height * -(-outputs.width // lanes)
                passes = pace // (groups * max(steps * len(layer.terms), layer.readout.thresholds))
                for burst in islice((n for n in _divisors(words) if passes >= words // n), BURSTS):
                    each = min(burst * word, passes // (words // burst))
                    rows = each * (words // burst) * steps * len(layer.weights)
                    depths = [rows, 1 << rows.bit_length() - 1, *self.dense_depths * (lanes == 1)]
                    for count in {each * min(depth, rows) // rows for depth in depths} - {0}:
                        yield Fold(word, -(-burst * word // count), lanes, down, across, burst)
                # Once one column keeps the pace, more lanes or taps would only idle.
                if passes >= words * word:
                    if lanes == 1:
                        return
                    break

    def _costed(self, fold: Fold, word_in: int) -> list[Way]:
        """With each choice of holding the window, and of where the weights lie."""
        family, pooled, plain = (
            self.family,
            self.pooled(fold.word, fold.wide_pools),
            Folded(self.scanned, fold, word_in),
        )
        cycles, width, ways = plain.strips.cycles, fold.pe * plain.simd, []
        places = self.rom(width, plain.rows, family.pipelining.read_latency)
        if family.spram_shape and plain.rows <= family.spram_shape[0]:
            places = [*places, Cost(sprams=-(-width // family.spram_shape[1]))]
        word_bits, others = (
            word_in * self.scanned.layer.input_planes,
            self.tables(plain).plus(pooled.cost),
        )
        port = in_blocks(family, word_bits, plain.words_in << self.ring_width).tiles
        for holds in sorted({False, plain.can_hold}):
            folded = Folded(self.scanned, fold._replace(holds=holds), word_in)
            tally = convolver_cells(folded, self.ring_width, family)
            registers = convolver_registers(folded, family)
            cost = self.logic(tally, registers, port * len(folded.ports)).plus(others)
            for place in places:
                chosen = folded.fold._replace(spram=place.sprams > 0)
                ways.append(Way(cost.plus(place), max(cycles, pooled.cycles), chosen))
        return ways

    def logic(self, tally: Tally, registers: float, blocks: int) -> Cost:
        cells = sum(self.family.own_flow.factors[heading] * n for heading, n in tally.items())
        return Cost(blocks, 0, cells + registers * (1 - self.family.register_cells), cells)

    def tables(self, folded: Folded) -> Cost:
        """Its biases and gaps, which are logic if they can be."""
        layer, geometry, pe, cost = (
            self.scanned.layer,
            self.scanned.geometry,
            folded.fold.pe,
            Cost(),
        )
        for met in set(
            column_kinds_of_lanes(geometry, folded.fold.lanes if geometry.unread else 1)
        ):
            depth = len(met) * len(geometry.row_kinds.inside) * folded.passes
            cost = cost.plus(self.rom(pe * self.scanned.column.width, depth, 2)[0])
            if layer.readout.thresholds > 1:
                rows = depth << address_width(layer.readout.thresholds)
                cost = cost.plus(self.rom(pe * layer.gap_width, rows, 2)[0])
        return cost

    def _rom(self, width: int, rows: int, clocks: int) -> list[Cost]:
        """For each place that it may lie in, with logic first."""
        memory, in_tiles = Memory(width, rows), in_blocks(self.family, width, rows)
        in_logic = may_be_logic(rows, clocks) and not self.setting.reloadable
        return [
            self.logic({"memories": memory_cells(memory, t)}, memory_registers(memory, t), t.tiles)
            for t in [replace(in_tiles, columns=0)] * in_logic + [in_tiles]
        ]

    def _pooled(self, word: int, wide: bool) -> Way:
        cost, cycles = Cost(), 0
        for pooling in poolings(self.scanned, wide):
            strips, words = pooling.strips(word), -(-pooling.image.channels // word)
            ring_width = ring_estimate(pooling.image, pooling.pool.window, strips)
            blocks = in_blocks(self.family, word * pooling.planes_in, words << ring_width).tiles
            tally = pooler_cells(pooling, word, ring_width, self.family)
            cost, cycles = (
                cost.plus(self.logic(tally, 0, blocks * pooling.ports)),
                max(cycles, strips.cycles),
            )
        return Way(cost, cycles, Fold(word))


@cache
def _divisors(number: int) -> list[int]:
    return [n for n in range(1, number + 1) if number % n == 0]
