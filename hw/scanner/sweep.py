"""How an image lies in a line buffer, and how a window moves over it.

Pixels are numbered on from one image to the next, and a ring of `2**ring_width` holds the newest.
Work comes in *strips*, such as a row of outputs. A strip starts when its inputs have arrived and
its outputs have room, and then runs to its end.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

from xnorforge.hw.scanner.loops import TRACK_TIME

#: Strips start at least this many clocks apart, so that each sees the counts that the last left.
SHORTEST_STRIP = 5
#: Clocks from the last word of a pixel to the first step of a strip that waited for it.
ARRIVAL_LATENCY = 4
#: Clocks from a strip's last step until the room that it frees shows.
FREEING_LATENCY = 3
#: The intake may take this many pixels before it sees that there is no more room.
INTAKE_MARGIN = 4
#: When a step's addresses stand at the line buffer.
READ_TIME = TRACK_TIME + 1


@dataclass(frozen=True)
class Raster:
    """An image as it travels. Each row has `pitch` pixels, of which any beyond `width` are junk.

    A pixel is words of `word` channels, and a word is `planes` planes, the most significant first.
    They come in bursts: `burst` words of each of `lanes` neighbouring pixels. The sender asks for
    room for `reserved` pixels at a time, and needs to see `margin`.
    """

    height: int
    width: int
    pitch: int
    channels: int
    planes: int
    word: int
    lanes: int = 1
    burst: int = 1
    reserved: int = 1
    margin: int = INTAKE_MARGIN

    @property
    def words(self) -> int:
        return -(-self.channels // self.word)

    @property
    def bits(self) -> int:
        """Those of a word."""
        return self.word * self.planes

    @property
    def pixels(self) -> int:
        return self.height * self.pitch

    @property
    def is_in_order(self) -> bool:
        """Whether each pixel is whole before the next begins."""
        return self.lanes == 1 or self.burst == self.words

    @property
    def lead(self) -> int:
        """Clocks from the flag of a burst to its first word, in which to find its address."""
        return 1 if self.is_in_order else 1 + TRACK_TIME


class Loop(NamedTuple):
    """Each turn moves the window by so many `rows` and `columns`."""

    turns: int
    rows: int = 0
    columns: int = 0


class Place(NamedTuple):
    row: int
    column: int


@dataclass(frozen=True)
class Sweep:
    """The `loops`, innermost first, end in "group" and "strip". The one called "word" picks a word.

    The window starts `before` the image's corner. Each of the `ports` is a copy of the buffer, and
    reads that far from the window's corner. Strip k may start once `needs[k]` pixels of its image
    have arrived, and then `frees[k]` are no longer needed. `fill` is the code of padding, and of
    the channels that a last word lacks.
    """

    source: Raster
    loops: dict[str, Loop]
    ports: tuple[Place, ...]
    before: Place
    pads_rows: bool
    pads_columns: bool
    needs: tuple[int, ...]
    frees: tuple[int, ...]
    fill: int = 0
    ring_width: int = 0
    #: Strips start at least this many clocks apart.
    spacing: int = SHORTEST_STRIP

    @property
    def is_padded(self) -> bool:
        return self.pads_rows or self.pads_columns

    @property
    def strips(self) -> int:
        return self.loops["strip"].turns

    @cached_property
    def strip_steps(self) -> int:
        return prod(loop.turns for loop in self.loops.values()) // self.strips

    @property
    def group_steps(self) -> int:
        return self.strip_steps // self.loops["group"].turns

    @property
    def period(self) -> int:
        """Clocks from one strip to the next, at best."""
        return max(self.strip_steps, self.spacing)

    @property
    def depth(self) -> int:
        """The words of one copy of the buffer."""
        return self.source.words << self.ring_width
