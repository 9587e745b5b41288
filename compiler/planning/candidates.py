"""The plans worth weighing: a stage of any kind, and the layers that it leaves unrolled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages import KINDS, Stage, Unrolled
from xnorforge.compiler.stages.stage import Candidate, Setting, Size

# Behind several layers, more unrolled ones than this are not tried: each try is a whole search.
MOST_UNROLLED = 4


class Lineup(NamedTuple):
    """Candidates for the stages of a plan. Only the first may be rough."""

    first: Candidate
    rest: Candidate | None

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (self.first.stage, self.rest.stage) if self.rest else (self.first.stage,)

    @property
    def bound(self) -> Size:
        if self.rest is None:
            return self.first.bound
        a, b = self.first.bound, self.rest.bound
        return Size(max(a.cycles, b.cycles), a.latency + b.latency, a.luts + b.luts, a.brams)

    def refined(self) -> list["Lineup"]:
        """Empty unless it is rough."""
        refine = self.first.refine
        return [Lineup(first, self.rest) for first in refine()] if refine else []


def lineups(
    layers: Sequence[Affine], setting: Setting, most_cells: float, most_brams: int
) -> Iterator[Lineup]:
    def within(cells: float) -> Setting:
        return setting._replace(device=replace(setting.device, luts=int(cells), brams=most_brams))

    kinds = [kind for kind in KINDS.values() if kind.can_reload or not setting.reloadable]
    kinds = [kind for kind in kinds if kind.suits(layers)]
    for kind in kinds:
        yield from (Lineup(whole, None) for whole in kind.candidates(layers, within(most_cells)))
    if Unrolled not in kinds:
        return
    kinds.remove(Unrolled)
    splits = range(1, len(layers))
    for split in sorted({*splits[:1], *splits[-MOST_UNROLLED:]}):
        (rest,) = Unrolled.candidates(layers[split:], setting)
        left = within(most_cells - rest.bound.luts)
        for kind in kinds if left.device.luts > 0 else ():
            yield from (Lineup(first, rest) for first in kind.candidates(layers[:split], left))
