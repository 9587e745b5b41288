"""The plans worth weighing: a stage of any kind, and the layers that it leaves unrolled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages import KINDS, Stage, Unrolled
from xnorforge.compiler.stages.stage import Candidate, Setting, Size


class Chain(NamedTuple):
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

    def refined(self) -> list["Chain"]:
        """Empty unless it is rough."""
        refine = self.first.refine
        return [Chain(first, self.rest) for first in refine()] if refine else []


def chains(layers: Sequence[Affine], setting: Setting, most_cells: float) -> Iterator[Chain]:
    kinds = [kind for kind in KINDS.values() if kind.can_reload or not setting.reloadable]

    def within(cells: float) -> Setting:
        return setting._replace(device=replace(setting.device, luts=int(cells)))

    for kind in kinds:
        yield from (Chain(whole, None) for whole in kind.candidates(layers, setting))
    for split in range(1, len(layers)) if Unrolled in kinds else ():
        for rest in Unrolled.candidates(layers[split:], setting):
            leaders = [kind for kind in kinds if kind is not Unrolled]
            for kind in leaders if rest.bound.luts < most_cells else ():
                yield from (
                    Chain(first, rest)
                    for first in kind.candidates(
                        layers[:split], within(most_cells - rest.bound.luts)
                    )
                )
