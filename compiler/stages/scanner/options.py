"""The folds worth weighing for one layer of a scanner, each with about what it would take."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from xnorforge.compiler.memories import Memory, in_blocks, may_be_logic, rom_cells
from xnorforge.compiler.stages.arrays import WIDEST_SIMD, part_sizes
from xnorforge.compiler.stages.scanner.cost import convolver_cells, pooler_cells, ring_estimate
from xnorforge.compiler.stages.scanner.folds import Fold, Folded, Job
from xnorforge.compiler.stages.scanner.stations import column_kinds_of_lanes, poolings
from xnorforge.compiler.stages.scanner.strips import cut
from xnorforge.compiler.stages.stage import Setting
from xnorforge.hw.pipeline import address_width

# Beyond these, no chip of ours gains, and the search only takes longer.
MOST_LANES = 16
MOST_TAPS = 64
# A word fills about these shares of a block RAM's width.
WORD_SHARES = (0.25, 0.5, 1, 2, 4)


class Way(NamedTuple):
    """A fold, with the pools after it."""

    blocks: int
    sprams: int
    cells: float
    cycles: int
    fold: Fold


class Options:
    def __init__(self, job: Job, setting: Setting) -> None:
        self.job, self.setting, self.family = job, setting, setting.family
        self.factors, self.costed = self.family.own_flow.factors, cache(self._costed)
        self.pooled, self.rom = cache(self._pooled), cache(self._rom)
        layer, geometry = job.layer, job.geometry
        self.poolings = list(poolings(job))
        bits = self.family.block_shapes[0][1] / layer.readout.thresholds.bit_length()
        parts = (-(-layer.neurons // max(2, int(bits * share))) for share in WORD_SHARES)
        self.words = sorted({-(-layer.neurons // (1 if job.is_last else n)) for n in parts})
        self.lanes = sorted(part_sizes([geometry.outputs.width], MOST_LANES))
        rows, columns = geometry.window.rows.kernel, geometry.window.columns.kernel
        taps = [(1, n) for n in _divisors(columns)] + [(n, columns) for n in _divisors(rows)[1:]]
        self.taps = [(down, across) for down, across in taps if down * across <= MOST_TAPS]
        parts_ = cut(geometry.image, geometry.outputs, 1, 1)
        self.ring_width = ring_estimate(geometry.image, geometry.window, parts_)

    @property
    def slowest(self) -> int:
        """A pace that the smallest fold keeps."""
        smallest = Folded(self.job, Fold(self.words[-1]), 1)
        return max([smallest.cut.cycles, *(each.cut(1).cycles for each in self.poolings)])

    def ways(self, word_in: int, pace: int, spram: bool) -> Iterator[Way]:
        """For each word, those that no other beats in both blocks and cells."""
        for word in self.words:
            if self.pooled(word).cycles > pace:
                continue
            ways = (
                way
                for fold in self.folds(word_in, word, pace)
                for way in self.costed(fold, word_in)
                if way.cycles <= pace and way.sprams <= spram * self.setting.device.sprams
            )
            fewest: dict[int, float] = {}
            for way in sorted(ways):
                if all(
                    way.cells < cells for sprams, cells in fewest.items() if sprams == way.sprams
                ):
                    fewest[way.sprams] = way.cells
                    yield way

    def folds(self, word_in: int, word: int, pace: int) -> Iterator[Fold]:
        """With as few columns as keep the pace, or a few more if their weights then fill blocks."""
        layer, geometry = self.job.layer, self.job.geometry
        words, whole = (
            -(-layer.neurons // word),
            geometry.window.taps * -(-geometry.image.channels // word_in),
        )
        for down, across in self.taps:
            steps = whole // (down * across)
            if down * across > 1 and down * across * word_in > WIDEST_SIMD:
                break
            for lanes in self.lanes:
                groups = geometry.outputs.height * -(-geometry.outputs.width // lanes)
                passes = pace // (groups * max(steps * len(layer.terms), layer.readout.thresholds))
                for burst in islice((n for n in _divisors(words) if passes >= words // n), 2):
                    each = min(burst * word, passes // (words // burst))
                    rows = each * (words // burst) * steps * len(layer.weights)
                    for count in {each, each * (1 << rows.bit_length() - 1) // rows} - {0}:
                        yield Fold(word, -(-burst * word // count), lanes, down, across, burst)
                if passes >= words * word:
                    break  # one column keeps the pace, so more lanes would idle
            if passes >= words * word and lanes == 1:
                break

    def _costed(self, fold: Fold, word_in: int) -> list[Way]:
        """Each choice of holding the window, and of where the weights lie."""
        layer, family, pooled = self.job.layer, self.family, self.pooled(fold.word)
        plain = Folded(self.job, fold, word_in)
        cycles, width, ways = plain.cut.cycles, fold.pe * plain.simd, []
        held = [Folded(self.job, fold._replace(holds=True), word_in)] if plain.can_hold else []
        lines = in_blocks(family, word_in * layer.input_planes, plain.words_in << self.ring_width)
        table_blocks, table_cells = self.tables(plain)
        places = [
            (blocks, 0, cells)
            for blocks, cells in self.rom(width, plain.rows, family.pipelining.read_latency)
        ]
        if family.spram_shape and plain.rows <= family.spram_shape[0]:
            places.append((0, -(-width // family.spram_shape[1]), 0))
        for folded in (plain, *held):
            tally = convolver_cells(folded, cycles, self.ring_width, family)
            logic = pooled.cells + table_cells + sum(self.factors[k] * n for k, n in tally.items())
            fixed = pooled.blocks + table_blocks + lines.tiles * len(folded.ports)
            ways += [
                Way(
                    fixed + blocks,
                    sprams,
                    logic + cells,
                    max(cycles, pooled.cycles),
                    folded.fold._replace(spram=True) if sprams else folded.fold,
                )
                for blocks, sprams, cells in places
            ]
        return ways

    def tables(self, folded: Folded) -> tuple[int, float]:
        """The blocks and the cells of its biases and gaps, which are logic if they can be."""
        layer, geometry, pe = self.job.layer, self.job.geometry, folded.fold.pe
        kinds: set[tuple[int, ...]] = {(0,)}
        if geometry.unread:
            kinds = set(column_kinds_of_lanes(geometry, folded.fold.lanes))
        blocks, cells, thresholds = 0, 0.0, layer.readout.thresholds
        for met in kinds:
            depth = len(met) * len(geometry.row_kinds.inside) * folded.passes
            gaps = pe * layer.gap_width, depth << address_width(thresholds)
            for size in [(pe * self.job.column.width, depth), *[gaps] * (thresholds > 1)]:
                more_blocks, more_cells = self.rom(*size, 2)[0]
                blocks, cells = blocks + more_blocks, cells + more_cells
        return blocks, cells

    def _rom(self, width: int, rows: int, clocks: int) -> list[tuple[int, float]]:
        """The blocks and cells for each place that it may lie in, with logic first."""
        tiling = in_blocks(self.family, width, rows)
        places = [(tiling.tiles, (tiling.banks - 1.0) * width)]
        if may_be_logic(rows, clocks) and not self.setting.reloadable:
            places.insert(0, (0, rom_cells(Memory(width, rows), width)))
        return places

    def _pooled(self, word: int) -> Way:
        blocks, cells, cycles = 0, 0.0, 0
        for pooling in self.poolings:
            parts, words = pooling.cut(word), -(-pooling.image.channels // word)
            ring_width = ring_estimate(pooling.image, pooling.pool.window, parts)
            blocks += in_blocks(self.family, word * pooling.planes_in, words << ring_width).tiles
            tally = pooler_cells(pooling, word, ring_width, self.family)
            cells += sum(self.factors[heading] * count for heading, count in tally.items())
            cycles = max(cycles, parts.cycles)
        return Way(blocks, 0, cells, cycles, Fold(word))


@cache
def _divisors(number: int) -> list[int]:
    return [n for n in range(1, number + 1) if number % n == 0]
