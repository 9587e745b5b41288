"""The engines worth weighing, each with a bound that it cannot beat."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from xnorforge.compiler.cells import count_cells, head_cells
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.memories import in_blocks, may_be_logic
from xnorforge.compiler.stages.arrays import column_for, part_sizes, simd_sizes
from xnorforge.compiler.stages.engine import cost
from xnorforge.compiler.stages.engine.schedule import make_jobs
from xnorforge.compiler.stages.stage import Candidate, Setting, Size, Stage
from xnorforge.hw.drain import Drain
from xnorforge.hw.engine.program import Job
from xnorforge.hw.popcount import tree_shape

# Beyond these, no chip of ours gains, and the search only takes longer.
MOST_LANES = 32
MOST_PE = 128
LONGEST_DRAIN = 16
# Every size up to this is tried, as one that suits no layer may still fill the block RAM best.
EVERY_PE = 32
# Some drain between the quickest and the slowest may pack a word worse, and so take fewer cells.
LEAST_SHARE = 0.8


class _Way(NamedTuple):
    """A way to drain an array: a frame's steps, its ROMs' blocks, and a lane's other cells."""

    steps: int
    blocks: int
    cells: float
    hidden: Drain
    head: Drain


class EngineCandidates:
    """Rough candidates, one for each size of array. Each refines into the ways to drain it."""

    def __init__(
        self, layers: Sequence[Affine], setting: Setting, spram: bool, make: Callable[..., Stage]
    ) -> None:
        self.layers, self.setting, self.family = layers, setting, setting.family
        self.spram, self.make = spram, make
        levels = [a.readout for a in layers if a.readout.kind == "levels"]
        self.level_bits = max((readout.field_width for readout in levels), default=0)
        self.column = column_for(layers[:-1] or layers)
        self.ways, self.array_cells = cache(self._ways), cache(self._array_cells)
        self.lane_blocks = cache(self._lane_blocks)

    def __iter__(self) -> Iterator[Candidate]:
        neurons = [layer.neurons for layer in self.layers]
        pes = sorted(part_sizes(neurons, MOST_PE) | set(range(1, min(EVERY_PE, max(neurons)) + 1)))
        _, spram_width = self.family.spram_shape or (0, 0)
        for simd in simd_sizes(self.layers, self.setting):
            for pe in pes:
                if self.spram and simd * pe > self.setting.device.sprams * spram_width:
                    break
                if pe == 1 or self.array_cells(simd, pe) <= self.setting.device.luts:
                    yield from self.arrays(simd, pe)

    def _array_cells(self, simd: int, pe: int) -> float:
        """Those of one lane."""
        family = self.family
        tree = tree_shape(simd // 2, family.pipelining.rank_budget)
        cells = (pe + 1) * count_cells(tree, family) + pe * family.accumulator_cells(self.column)
        return (cells - tree.ranks[-1].widths[0]) * family.own_flow.factors["array"]

    def lane_cells(self, simd: int, hidden: Drain, head: Drain) -> float:
        family, readout, bits = self.family, self.layers[-1].readout, self.level_bits
        cells = cost.LANE_CELLS + cost.hidden_cells(hidden, self.column.width, bits, family)
        cells += cost.word_cells(simd, hidden, bits, family) if self.layers[1:] else 0
        cells += head_cells(head, readout, family) + cost.answer_cells(readout, family)
        return cells * family.own_flow.factors["lanes"]

    def arrays(self, simd: int, pe: int) -> Iterator[Candidate]:
        """Their bounds assume that activations pack with no waste, and drain at once."""
        steps = rows = 0
        for layer in self.layers:
            passes, words = -(-layer.neurons // pe), -(-layer.inputs // simd)
            busy = words * len(layer.terms)
            steps += (passes - 1) * max(busy, layer.readout.thresholds) + busy
            rows += passes * words * len(layer.weights)
        drains = Drain(pe), Drain(pe, min(pe, LONGEST_DRAIN))
        cells = min(self.lane_cells(simd, hidden, Drain(1)) for hidden in drains) * LEAST_SHARE
        way = _Way(steps, self.weight_blocks(simd * pe, rows), cells, Drain(pe), Drain(1))
        # A lane more than the input can feed may still pay, by filling the waits between layers.
        useful = 2 + steps // (self.layers[0].beats(simd) + 1)
        least = self.make(simd=simd, pe=pe, drain=pe)
        for lanes in range(1, min(MOST_LANES, useful) + 1):
            if (bound := self.bound(simd, pe, lanes, way)) is None:
                return
            yield Candidate(bound, least, partial(self.refine, simd, pe, lanes))

    def refine(self, simd: int, pe: int, lanes: int) -> Iterator[Candidate]:
        for way in self.ways(simd, pe):
            if bound := self.bound(simd, pe, lanes, way):
                drains = {"head_pe": way.head.columns, "head_drain": way.head.parts}
                stage = self.make(simd=simd, pe=pe, lanes=lanes, drain=way.hidden.parts, **drains)
                yield Candidate(bound, stage)

    def bound(self, simd: int, pe: int, lanes: int, way: _Way) -> Size | None:
        """None if it cannot fit, but for one lane, which shows how far it is from fitting."""
        beats, device = self.layers[0].beats(simd), self.setting.device
        cells = lanes * (self.array_cells(simd, pe) + way.cells)
        blocks = way.blocks + lanes * self.lane_blocks(simd)
        if lanes > 1 and (cells > device.luts or blocks > device.brams):
            return None
        arrival = max(beats, self.setting.raw_beats)
        latency = arrival + way.steps + way.head.parts
        return Size(max(way.steps / lanes, arrival + 1), latency, cells, blocks)

    def _lane_blocks(self, simd: int) -> int:
        return in_blocks(self.family, simd, 2 * self.layers[0].beats(simd)).tiles

    def weight_blocks(self, width: int, rows: int) -> int:
        clocks = self.family.pipelining.read_latency
        return 0 if self.spram else self.rom_blocks(width, rows, clocks)

    def table_blocks(self, jobs: Sequence[Job], hidden: Drain) -> int:
        """The fewest for the biases, and for the largest layer's gaps."""
        gaps = (
            self.rom_blocks(hidden.width * layer.gap_width, job.comparisons(hidden.parts))
            for layer, job in zip(self.layers, jobs, strict=True)
            if job.thresholds and self.level_bits
        )
        biases = hidden.columns * self.column.width, sum(job.passes for job in jobs)
        return self.rom_blocks(*biases) + max(gaps, default=0)

    def rom_blocks(self, width: int, rows: int, clocks: int = 2) -> int:
        in_logic = may_be_logic(rows, clocks) and not self.setting.reloadable
        return 0 if in_logic else in_blocks(self.family, width, rows).tiles

    def _ways(self, simd: int, pe: int) -> list[_Way]:
        ways = []
        for hidden in _hidden_drains(self.layers, simd, pe):
            for head in _head_drains(self.layers[-1], pe):
                jobs = make_jobs(self.layers, simd, hidden, head)
                blocks = self.weight_blocks(simd * pe, sum(job.rows for job in jobs))
                blocks += self.table_blocks(jobs, hidden)
                cells = self.lane_cells(simd, hidden, head)
                ways.append(_Way(sum(job.length for job in jobs), blocks, cells, hidden, head))
        return ways


def _hidden_drains(layers: Sequence[Affine], simd: int, pe: int) -> list[Drain]:
    """Those that cost least, and those that pack into the fewest steps and rows."""
    drains = [Drain(pe, parts) for parts in range(1, min(pe, LONGEST_DRAIN) + 1)]
    drains = [drain for drain in drains if drain.width <= simd or len(layers) == 1]
    quantises = any(layer.readout.kind == "levels" for layer in layers)
    if quantises:
        drains = list({drain.width: drain for drain in reversed(drains)}.values())
    jobs = {drain: make_jobs(layers, simd, drain, Drain(1)) for drain in drains}
    steps = {drain: sum(job.length for job in jobs[drain]) for drain in drains}
    quickest = min(drains, key=steps.__getitem__)
    densest = min(drains, key=lambda drain: sum(job.rows for job in jobs[drain]))
    # Each column of a part needs a comparator, so a narrower part may be worth its steps.
    cheaper = [d for d in drains if d.width < quickest.width] if quantises else drains[:1]
    return list(dict.fromkeys([*cheaper, quickest, densest]))


def _head_drains(head: Affine, pe: int) -> list[Drain]:
    if head.readout.kind in ("bits", "levels"):
        return [Drain(pe if head.readout.kind == "bits" else 1)]
    widths = [1 << power for power in range((head.neurons - 1).bit_length())]
    drains = [Drain(width) for width in (*widths, head.neurons) if width <= pe]
    for width in widths if head.readout.kind == "class" else ():
        sizes = part_sizes([-(-head.neurons // width)], min(pe // width, LONGEST_DRAIN))
        drains += [Drain(width * parts, parts) for parts in sorted(sizes - {1})]
    return drains
