"""The engines worth weighing, each with a bound that it cannot beat."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from xnorforge.compiler.cells import count_cells
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.memories import DEEPEST_LOGIC_ROM, in_blocks
from xnorforge.compiler.stages.arrays import column_for, part_sizes, simd_sizes
from xnorforge.compiler.stages.engine.cost import head_cells, hidden_cells
from xnorforge.compiler.stages.engine.schedule import make_jobs
from xnorforge.compiler.stages.stage import Candidate, Setting, Size, Stage
from xnorforge.hw.engine.shape import Drain
from xnorforge.hw.popcount import tree_shape

# Beyond these, no chip of ours gains, and the search only takes longer.
MOST_LANES = 32
MOST_PE = 128
LONGEST_DRAIN = 16
# Every size up to this is tried, as one that suits no layer may still fill the block RAM best.
EVERY_PE = 32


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
        self.drains = cache(self._drains)

    def __iter__(self) -> Iterator[Candidate]:
        neurons = [layer.neurons for layer in self.layers]
        pes = sorted(part_sizes(neurons, MOST_PE) | set(range(1, min(EVERY_PE, max(neurons)) + 1)))
        _, spram_width = self.family.spram_shape or (0, 0)
        for simd in simd_sizes(self.layers, self.family):
            for pe in pes:
                if not self.spram or simd * pe <= self.setting.device.sprams * spram_width:
                    yield from self.arrays(simd, pe)

    def arrays(self, simd: int, pe: int) -> Iterator[Candidate]:
        """Their bounds assume that activations pack with no waste."""
        family, luts = self.family, self.setting.device.luts
        tree = tree_shape(simd // 2, family.pipelining.rank_budget)
        accumulator = family.accumulator_cells(self.column)
        cells = (pe + 1) * count_cells(tree, family) + pe * accumulator
        if cells > luts:
            return
        words = [(-(-a.neurons // pe) * -(-a.inputs // simd), a) for a in self.layers]
        steps = sum(count * len(layer.terms) for count, layer in words)
        blocks = self.weight_blocks(simd * pe, sum(count * len(a.weights) for count, a in words))
        beats = self.layers[0].beats(simd)
        lane_blocks = in_blocks(family, simd, 2 * beats).tiles
        # A lane more than the input can feed may still pay, by filling the waits between layers.
        useful = 2 + steps // (beats + 1)
        least = self.make(simd=simd, pe=pe, drain=pe)
        for lanes in range(1, min(MOST_LANES, useful, int(luts // cells)) + 1):
            brams = blocks + lanes * lane_blocks
            if brams > self.setting.device.brams and lanes > 1:
                return
            bound = Size(max(steps / lanes, beats + 1), beats + steps, lanes * cells, brams)
            yield Candidate(bound, least, partial(self.refine, bound, blocks, simd, pe, lanes))

    def weight_blocks(self, width: int, rows: int) -> int:
        in_logic = rows <= DEEPEST_LOGIC_ROM and not self.setting.reloadable
        return 0 if in_logic or self.spram else in_blocks(self.family, width, rows).tiles

    def refine(
        self, rough: Size, rough_blocks: int, simd: int, pe: int, lanes: int
    ) -> Iterator[Candidate]:
        readout, beats = self.layers[-1].readout, self.layers[0].beats(simd)
        for hidden, head, steps, rows in self.drains(simd, pe):
            draining = hidden_cells(hidden, self.column.width, self.level_bits, self.family)
            bound = Size(
                max(rough.cycles, steps / lanes),
                beats + steps + head.parts,
                rough.luts + lanes * (draining + head_cells(head, readout, self.family)),
                rough.brams - rough_blocks + self.weight_blocks(simd * pe, rows),
            )
            drains = {"drain": hidden.parts, "head_pe": head.columns, "head_drain": head.parts}
            yield Candidate(bound, self.make(simd=simd, pe=pe, lanes=lanes, **drains))

    def _drains(self, simd: int, pe: int) -> list[tuple[Drain, Drain, int, int]]:
        """Ways to drain the hidden layers and the head, with their steps and rows of weights."""
        found = []
        for hidden in _hidden_drains(self.layers, simd, pe):
            for head in _head_drains(self.layers[-1], pe):
                jobs = make_jobs(self.layers, simd, hidden, head)
                steps, rows = sum(job.length for job in jobs), sum(job.rows for job in jobs)
                found.append((hidden, head, steps, rows))
        return found


def _hidden_drains(layers: Sequence[Affine], simd: int, pe: int) -> list[Drain]:
    """The fewest parts, which cost least, and those that pack into the fewest steps and rows."""
    drains = [Drain(pe, parts) for parts in range(1, min(pe, LONGEST_DRAIN) + 1)]
    drains = [drain for drain in drains if drain.width <= simd or len(layers) == 1]
    if any(layer.readout.kind == "levels" for layer in layers):
        # Each column of a part needs a comparator, so every width is a trade.
        return list({drain.width: drain for drain in reversed(drains)}.values())
    jobs = {drain: make_jobs(layers, simd, drain, Drain(1)) for drain in drains}
    quickest = min(drains, key=lambda drain: sum(job.length for job in jobs[drain]))
    densest = min(drains, key=lambda drain: sum(job.rows for job in jobs[drain]))
    return list(dict.fromkeys([drains[0], quickest, densest]))


def _head_drains(head: Affine, pe: int) -> list[Drain]:
    if head.readout.kind in ("bits", "levels"):
        return [Drain(pe if head.readout.kind == "bits" else 1)]
    widths = [1 << power for power in range((head.neurons - 1).bit_length())]
    drains = [Drain(width) for width in (*widths, head.neurons) if width <= pe]
    for width in widths if head.readout.kind == "class" else ():
        sizes = part_sizes([-(-head.neurons // width)], min(pe // width, LONGEST_DRAIN))
        drains += [Drain(width * parts, parts) for parts in sorted(sizes - {1})]
    return drains
