"""The plans worth weighing: a stage of any kind, and the layers that are left unrolled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

from xnorforge.compiler.lowering import Lowered, Tables, with_weights
from xnorforge.compiler.stages import KINDS, Engine, Stage, Unrolled
from xnorforge.compiler.stages.stage import Candidate, Setting, Size

# Behind several layers, more unrolled ones than this are not tried: each try is a whole search.
MOST_UNROLLED = 4


class Lineup(NamedTuple):
    """Candidates for the stages of a plan. Only the `main` one may be rough."""

    main: Candidate
    before: tuple[Candidate, ...] = ()
    after: tuple[Candidate, ...] = ()
    copies: int = 1

    @property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(each.stage for each in (*self.before, self.main, *self.after))

    @property
    def bound(self) -> Size:
        cycles, latency, luts, brams = self.main.bound
        for other in (*self.before, *self.after):
            latency, luts = latency + other.bound.latency, luts + other.bound.luts
        return Size(cycles / self.copies, latency, luts * self.copies, brams * self.copies)

    def refined(self) -> list["Lineup"]:
        """Empty unless it is rough."""
        refine = self.main.refine
        return [self._replace(main=main) for main in refine()] if refine else []


def lineups(
    layers: Sequence[Lowered], setting: Setting, most_cells: float, most_brams: int
) -> Iterator[Lineup]:
    def unrolled(run: Sequence[Lowered]) -> tuple[Candidate, ...]:
        return tuple(Unrolled.candidates(run, setting)) if run else ()

    kinds = [kind for kind in KINDS.values() if kind.can_reload or not setting.reloadable]
    for start, stop in _main_runs(layers) if Unrolled in kinds else [(0, len(layers))]:
        run, before, after = layers[start:stop], unrolled(layers[:start]), unrolled(layers[stop:])
        left = int(most_cells - sum(each.bound.luts for each in (*before, *after)))
        own = setting._replace(device=replace(setting.device, luts=left, brams=most_brams))
        own = own._replace(raw_beats=0, grain=1) if before else own
        is_whole = not (before or after)
        for kind in kinds:
            if kind.suits(run) and (is_whole or (kind is not Unrolled and left > 0)):
                yield from (Lineup(main, before, after) for main in kind.candidates(run, own))


def copied_lineups(
    layers: Sequence[Lowered], setting: Setting, most_cells: float, most_brams: int, copies: int
) -> Iterator[Lineup]:
    """Copies of an engine, each in its share of the chip. No other kind has buses to shorten."""
    weights = copies * sum(layer.weights.size for layer in with_weights(layers))
    may_fit = weights <= most_brams * prod(setting.family.block_shapes[0])
    if may_fit and Engine.suits(layers) and not (setting.reloadable or setting.raw_beats):
        share = replace(setting.device, luts=int(most_cells / copies), brams=most_brams // copies)
        for main in Engine.candidates(with_weights(layers), setting._replace(device=share)):
            yield Lineup(main, copies=copies)


def _main_runs(layers: Sequence[Lowered]) -> list[tuple[int, int]]:
    """The layers that a stage of any kind may take. Those on either side can be unrolled."""
    depth = len(layers)
    tables = [n for n, layer in enumerate(layers) if isinstance(layer, Tables)]
    # A scanner is slow to plan, and gains little by leaving its last layers.
    splits = range(1, 0 if layers[0].geometry else depth)
    stops = sorted({*splits[:1], *splits[-MOST_UNROLLED:], *tables[:1]} - {0})
    starts = [n + 1 for n in tables[-1:] if n + 1 < depth and not layers[0].geometry]
    return [(0, depth), *((0, stop) for stop in stops), *((start, depth) for start in starts)]
