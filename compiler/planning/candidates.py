"""The plans worth weighing, each with a bound that it cannot beat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isqrt
from typing import NamedTuple

from xnorforge.compiler.cost import count_cells, drain_cells
from xnorforge.compiler.device import Device
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.outline import PIPELINING
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.schedule import make_jobs, weight_rows
from xnorforge.compiler.stores import BLOCK_SHAPES, DEEPEST_LOGIC_ROM, in_blocks
from xnorforge.hw.engine.shape import Drain
from xnorforge.hw.ice40 import SPRAM_SHAPE
from xnorforge.hw.popcount import tree_shape

MOST_LANES = 32
MOST_PE = 128
WIDEST_SIMD = 1024
LONGEST_DRAIN = 16
# Each step up tries the next value at least this much larger, except for the best-fitting values.
SPACING = 1.04


class Bound(NamedTuple):
    cycles: float
    latency: int
    luts: float
    brams: int


class Candidate(NamedTuple):
    """A `rough` one stands for all the ways to drain its array, which `refine` lists."""

    bound: Bound
    plan: Plan
    rough: bool = False


class Candidates:
    def __init__(self, layers: Sequence[Affine], device: Device, base: Plan) -> None:
        """`base` holds the choices that are made already."""
        self.layers, self.device, self.base = layers, device, base
        self.refinements: dict[tuple[int, int], list[tuple[Drain, Drain, int, int]]] = {}

    def __iter__(self) -> Iterator[Candidate]:
        layers, first = self.layers, self.layers[0]
        tile_width = BLOCK_SHAPES[self.device.family][0][1]
        simds = _sizes([first.inputs], WIDEST_SIMD)
        simds |= set(range(tile_width, 9 * tile_width, tile_width))
        if not self.base.loads_weights:
            if first.input_planes == 1:
                yield self.chain(replace(self.base, form="unrolled", simd=first.inputs))
            for simd in _whole_bytes(simds) if len(first.weights) == 1 else ():
                yield self.chain(replace(self.base, form="streamed", simd=simd))

        simds |= _sizes([layer.inputs for layer in layers[1:]], WIDEST_SIMD, most_parts=8)
        pes = sorted(_sizes([layer.neurons for layer in layers], MOST_PE))
        for simd in _whole_bytes(simds):
            for pe in pes:
                if not self.base.spram or simd * pe <= self.device.sprams * SPRAM_SHAPE[1]:
                    yield from self.engines(simd, pe)

    def beats(self, simd: int) -> int:
        return self.layers[0].input_planes * -(-self.layers[0].inputs // simd)

    def chain(self, plan: Plan) -> Candidate:
        return Candidate(Bound(self.beats(plan.simd), 1, 0, 0), plan)

    def engines(self, simd: int, pe: int) -> Iterator[Candidate]:
        """Rough candidates, whose bounds assume that activations pack with no waste."""
        family = self.device.family
        tree = tree_shape(simd // 2, PIPELINING[family].level_budget)
        accumulator = self.layers[0].readout.width * (2 if family == "ice40" else 1)
        cells = (pe + 1) * count_cells(tree, family) + pe * accumulator
        if cells > self.device.luts:
            return
        words = [(-(-a.neurons // pe) * -(-a.inputs // simd), a) for a in self.layers]
        steps = sum(count * len(layer.terms) for count, layer in words)
        blocks = self.weight_blocks(simd * pe, sum(count * len(a.weights) for count, a in words))
        beats, lane_blocks = self.beats(simd), in_blocks(family, simd, 2 * self.beats(simd)).tiles
        # A lane more than the input can feed may still pay, by filling the waits between layers.
        useful = 2 + steps // (beats + 1)
        for lanes in range(1, min(MOST_LANES, useful, int(self.device.luts // cells)) + 1):
            cycles, brams = max(steps / lanes, beats + 1), blocks + lanes * lane_blocks
            plan = replace(self.base, simd=simd, pe=pe, lanes=lanes)
            yield Candidate(Bound(cycles, beats + steps, lanes * cells, brams), plan, rough=True)

    def weight_blocks(self, width: int, rows: int) -> int:
        in_logic = rows <= DEEPEST_LOGIC_ROM and not self.base.loads_weights
        return (
            0 if in_logic or self.base.spram else in_blocks(self.device.family, width, rows).tiles
        )

    def refine(self, rough: Candidate) -> Iterator[Candidate]:
        bound, plan, _ = rough
        readout, family = self.layers[-1].readout, self.device.family
        beats = self.beats(plan.simd)
        lane_blocks = plan.lanes * in_blocks(family, plan.simd, 2 * beats).tiles
        for hidden, head, steps, rows in self.drains(plan.simd, plan.pe):
            tighter = Bound(
                max(bound.cycles, steps / plan.lanes),
                beats + steps + head.parts,
                bound.luts + plan.lanes * drain_cells(hidden, head, readout, family),
                lane_blocks + self.weight_blocks(plan.simd * plan.pe, rows),
            )
            drained = replace(plan, drain=hidden.parts, head_pe=head.columns, head_drain=head.parts)
            yield Candidate(tighter, drained)

    def drains(self, simd: int, pe: int) -> list[tuple[Drain, Drain, int, int]]:
        """Ways to drain the hidden layers and the head, with their steps and rows of weights."""
        if (simd, pe) not in self.refinements:
            self.refinements[simd, pe] = found = []
            for hidden in _hidden_drains(self.layers, simd, pe):
                for head in _head_drains(self.layers[-1], pe):
                    jobs = make_jobs(self.layers, simd, hidden, head)
                    steps = sum(job.length for job in jobs)
                    found.append((hidden, head, steps, weight_rows(self.layers, jobs)))
        return self.refinements[simd, pe]


def _sizes(totals: Sequence[int], largest: int, most_parts: int | None = None) -> set[int]:
    """Sizes of part that waste the least when one of `totals` is cut into equal parts."""
    sizes = set()
    for total in set(totals):
        parts = range(1, (most_parts or isqrt(total)) + 1)
        fitting = {-(-total // count) for count in parts}
        if most_parts is None:
            fitting |= {-(-total // -(-total // size)) for size in parts}
        kept = 0.0
        for size in sorted(size for size in fitting if size <= largest):
            if size >= kept * SPACING or total % size == 0:
                sizes.add(size)
                kept = size
    return sizes


def _whole_bytes(sizes: set[int]) -> list[int]:
    """A beat of whole bytes lets a sample travel as plainly packed bits."""
    return sorted({size + -size % 8 for size in sizes})


def _hidden_drains(layers: Sequence[Affine], simd: int, pe: int) -> list[Drain]:
    """All at once, which costs least, and the number of parts that packs into fewest steps."""

    def steps(drain: Drain) -> int:
        return sum(job.length for job in make_jobs(layers, simd, drain, Drain(1)))

    drains = [Drain(pe, parts) for parts in range(1, min(pe, LONGEST_DRAIN) + 1)]
    drains = [drain for drain in drains if drain.width <= simd or len(layers) == 1]
    return list(dict.fromkeys([drains[0], min(drains, key=steps)]))


def _head_drains(head: Affine, pe: int) -> list[Drain]:
    if head.readout.kind == "bits":
        return [Drain(pe)]
    # A class's index is its part's number followed by its column's.
    widths = [1 << power for power in range(8) if 1 << power < head.neurons]
    drains = [Drain(width) for width in (*widths, head.neurons) if width <= pe]
    for width in widths if head.readout.kind == "class" else ():
        sizes = _sizes([-(-head.neurons // width)], min(pe // width, LONGEST_DRAIN))
        drains += [Drain(width * parts, parts) for parts in sorted(sizes - {1})]
    return drains
