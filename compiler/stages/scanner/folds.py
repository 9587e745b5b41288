"""`Fold`: the choices for one layer of a scanner, and the sizes that follow from them."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import gcd
from typing import NamedTuple

from xnorforge.compiler.geometry import Geometry
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.memories import FEW_ROWS
from xnorforge.compiler.stages.arrays import column_for
from xnorforge.compiler.stages.scanner.strips import Strips, strips_for
from xnorforge.hw.array import Column
from xnorforge.hw.drain import Drain
from xnorforge.hw.scanner.sweep import Place
from xnorforge.model.windows import Image, Window

# So few lanes take their weights straight from the memory, with no register between.
NEAR_LANES = 2


class Fold(NamedTuple):
    """An array of `pe` channels by `lanes` pixels, which takes `down` by `across` taps at once.

    Its outputs leave in words of `word` channels, `burst` words of a pixel at a time. A scanner's
    last layer sends all its outputs as one word. One that `holds` its window reads it into
    registers, column by column. With `spram`, a host loads its weights into the chip's SPRAM.
    With `wide_pools`, its max pools read a row of their windows at once.
    """

    word: int
    pe: int = 1
    lanes: int = 1
    down: int = 1
    across: int = 1
    burst: int = 1
    holds: bool = False
    spram: bool = False
    wide_pools: bool = False


@dataclass(frozen=True, eq=False)
class Scanned:
    """A layer as a scanner runs it."""

    layer: Affine
    geometry: Geometry
    is_last: bool

    @classmethod
    def of(cls, layer: Affine, is_last: bool) -> "Scanned":
        geometry = layer.geometry or Geometry.dense(Image(1, 1, layer.inputs))
        return cls(layer.with_shared_sum, geometry, is_last)

    @cached_property
    def column(self) -> Column:
        return column_for([self.layer])

    @cached_property
    def has_head(self) -> bool:
        return self.layer.readout.kind in ("class", "values")


class Folded:
    """A layer under a fold, where it reads words of `word_in` channels. It is quick to make."""

    def __init__(self, scanned: Scanned, fold: Fold, word_in: int) -> None:
        self.scanned, self.fold, self.word_in = scanned, fold, word_in
        layer, image, window = scanned.layer, scanned.geometry.image, scanned.geometry.window
        inputs = fold.down * fold.across * word_in
        self.simd = inputs + inputs % 2
        self.words_in = -(-image.channels // word_in)
        self.term_steps = self.words_in * window.taps // (fold.down * fold.across)
        self.words = -(-layer.neurons // fold.word)
        self.bursts = self.words // fold.burst
        self.burst_passes = -(-fold.burst * fold.word // fold.pe)
        self.passes, busy = self.bursts * self.burst_passes, self.term_steps * len(layer.terms)
        self.rows = self.passes * self.term_steps * len(layer.weights)

        self.drain = _head_drain(layer, fold.pe, busy) if scanned.has_head else None
        sending = -(-fold.lanes * fold.burst // self.burst_passes)
        draining = self.drain.parts if self.drain else max(sending, layer.readout.thresholds)
        #: How often a pass is done, so that the one before it has the time to drain.
        self.again = -(-draining // busy)
        self.group_steps = self.passes * self.again * busy

    @property
    def strips(self) -> Strips:
        geometry = self.scanned.geometry
        return strips_for(geometry.image, geometry.outputs, self.fold.lanes, self.group_steps)

    @property
    def column(self) -> Column:
        column, layer = self.scanned.column, self.scanned.layer
        if not 0 < (doublings := layer.terms[0].shift) == len(layer.terms) - 1:
            return column
        # A step's count has its surplus too, and perhaps the inputs' sum.
        most = self.term_steps * self.simd * (3 + 2 * layer.format.has_sum) // 2
        term_width = min(column.width, most.bit_length()) * (self.term_steps > 1)
        return Column(column.width, True, doublings, term_width)

    @property
    def taps(self) -> "Taps":
        fold = self.fold
        return _taps(self.scanned.geometry.window, fold.lanes, fold.down, fold.across)

    @property
    def ports(self) -> tuple[Place, ...]:
        return self.taps.rows if self.fold.holds else self.taps.places

    @property
    def spreads_weights(self) -> bool:
        """Whether they have far to go. A tiny ROM lies among its users."""
        return self.fold.lanes > NEAR_LANES and self.rows > FEW_ROWS

    @property
    def can_hold(self) -> bool:
        return self.term_steps == 1 and self.taps.columns <= self.group_steps

    @property
    def fault(self) -> str | None:
        """The rule that the fold breaks, if any."""
        fold, scanned, window = self.fold, self.scanned, self.scanned.geometry.window
        rules = {
            "down and across must divide the kernel": not (
                window.rows.kernel % fold.down or window.columns.kernel % fold.across
            ),
            "word exceeds the layer's channels": fold.word <= scanned.layer.neurons,
            "burst must divide the words of a pixel": self.words % fold.burst == 0,
            "lanes exceeds the pixels of a row": fold.lanes <= scanned.geometry.outputs.width,
            "pe exceeds the channels of a burst": fold.pe <= fold.burst * fold.word,
            "the last layer's outputs must be one word": not scanned.is_last or self.words == 1,
            "a held window must be one step, and no more columns than a group has steps": (
                not fold.holds or self.can_hold
            ),
        }
        return next((rule for rule, is_kept in rules.items() if not is_kept), None)


class Taps(NamedTuple):
    """The places that each lane reads in a step, all the different ones, and what they cover."""

    of_lanes: tuple[tuple[Place, ...], ...]
    places: tuple[Place, ...]
    rows: tuple[Place, ...]
    columns: int


@cache
def _taps(window: Window, lanes: int, down: int, across: int) -> Taps:
    rows = [n * window.rows.dilation for n in range(down)]
    columns = [n * window.columns.dilation for n in range(across)]
    lefts = (lane * window.columns.stride for lane in range(lanes))
    of_lanes = tuple(tuple(Place(y, left + x) for y in rows for x in columns) for left in lefts)
    places = tuple(sorted({place for taps in of_lanes for place in taps}))
    return Taps(of_lanes, places, tuple(Place(row, 0) for row in rows), places[-1].column + 1)


def _head_drain(layer: Affine, pe: int, busy: int) -> Drain:
    """With as few comparators as keep up. A class's index is its part's, then its column's."""
    if layer.readout.kind != "class":
        return Drain(pe)
    widths = [1 << power for power in range(gcd(pe, 1 << pe).bit_length())]
    widths += [pe] * (pe >= layer.neurons)
    return Drain(pe, pe // next((w for w in widths if pe // w <= busy), widths[-1]))
