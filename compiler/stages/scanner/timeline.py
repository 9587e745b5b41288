"""When each strip of a scanner starts, and so how large its rings must be and how long it takes.

The last station starts no sooner than `pace` clocks after it last did, and every ring is large
enough for that pace. So at full rate, the answers soon come exactly that far apart.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from xnorforge.hw.pipeline import address_width
from xnorforge.hw.scanner.shapes import StationShape
from xnorforge.hw.scanner.sweep import ARRIVAL_LATENCY, FREEING_LATENCY, Sweep
from xnorforge.model.validity import Integers

# Clocks from room that shows to the first step of a strip that waited for it, or to a beat.
STRIP_AFTER_ROOM, BEAT_AFTER_ROOM = 2, 1

Counts = TypeVar("Counts", int, Integers)


class Timeline(NamedTuple):
    """`StageOutline` explains the numbers."""

    stations: tuple[StationShape, ...]
    latency: int
    settling: int
    unreserved: int


def timeline(stations: Sequence[StationShape], pace: int) -> Timeline:
    """Gives the stations their rings."""
    sized = [
        _with_sweep(station, ring_width=_ring_width(sender, station.sweep, pace))
        for sender, station in pairwise([None, *stations])
        if station
    ]
    sized[-1] = _with_sweep(sized[-1], spacing=pace)
    while True:
        held = sum(-(-(1 << s.sweep.ring_width) // s.sweep.source.pixels) for s in sized) + 1
        # Once its ring is full, the intake stutters, and we know only the latest that a pixel can
        # come. That must make no difference to the answers.
        answers = _answer_times(sized, held + 2, waits_for_room=True)
        if answers == _answer_times(sized, held + 2, waits_for_room=False):
            break
        sized[0] = _with_sweep(sized[0], ring_width=sized[0].sweep.ring_width + 1)
    late = [n for n, (a, b) in enumerate(pairwise(answers), 1) if b - a != pace]
    return Timeline(tuple(sized), answers[0], max(late, default=0), held)


def _with_sweep(station: StationShape, **changes: int) -> StationShape:
    return replace(station, sweep=replace(station.sweep, **changes))  # type: ignore[arg-type]


def _arrival(sender: StationShape | None, pixel: Counts) -> tuple[Counts, Counts]:
    """The sender's strip that makes a pixel, and the clocks from its start to one that reads it.

    To the intake, each pixel is a strip.
    """
    if sender is None:
        return pixel, 0 * pixel + 1 + ARRIVAL_LATENCY
    raster = sender.output
    group, lane = pixel % raster.reserved // raster.lanes, pixel % raster.lanes
    burst = (group + 1) * sender.sweep.group_steps - 1 + sender.output_time - raster.lead
    return pixel // raster.reserved, burst + (lane + 1) * raster.burst + ARRIVAL_LATENCY


def _freeing(sweep: Sweep) -> int:
    """Clocks from a strip's start until the room that it frees shows."""
    return sweep.strip_steps - 1 + FREEING_LATENCY


def _ring_width(sender: StationShape | None, sweep: Sweep, pace: int) -> int:
    """Enough for a timetable in which both ends spread their strips evenly over `pace` clocks.

    Such timetables join into one for all the stations, and the hardware is never behind it.
    """
    source = sweep.source
    sent = np.arange(source.pixels // source.reserved)
    sends, starts = sent * pace // len(sent), np.arange(sweep.strips) * pace // sweep.strips
    strips, later = _arrival(sender, np.array(sweep.needs) - 1)
    first_room = (sends[strips] + later - starts).max() + _freeing(sweep) + STRIP_AFTER_ROOM
    images, since = np.divmod(sends - first_room, pace)
    freed = images * source.pixels + np.take(sweep.frees, starts.searchsorted(since, "right") - 1)
    return address_width(int((sent * source.reserved + source.margin - freed).max()))


def _answer_times(stations: Sequence[StationShape], images: int, waits_for_room: bool) -> list[int]:
    """At full rate, counted from the first beat."""
    clocks = [_Clock(*each) for each in zip([None, *stations], stations, strict=False)]
    beats = _Beats(clocks[0], waits_for_room)
    while len(clocks[-1].starts) < images:
        for number, clock in enumerate(clocks):
            reader = clocks[number + 1] if clock is not clocks[-1] else None
            clock.advance(clocks[number - 1] if number else beats, reader, images)
    last = stations[-1]
    return [start + last.sweep.strip_steps - 1 + last.output_time for start in clocks[-1].starts]


class _Clock:
    """The `starts` of one station's strips, as far as they are known."""

    def __init__(self, sender: StationShape | None, station: StationShape) -> None:
        self.sweep, self.starts = station.sweep, list[int]()
        self.arrivals = [_arrival(sender, need - 1) for need in self.sweep.needs]
        self.sent = self.sweep.source.pixels // self.sweep.source.reserved
        self.ring, self.freeing = 1 << self.sweep.ring_width, _freeing(self.sweep)

    def start_of(self, strip: int) -> int | None:
        return self.starts[strip] if strip < len(self.starts) else None

    def room_for(self, strip: int) -> int | None:
        """When the room for one of its sender's strips shows, or None if that is not known yet."""
        source, frees = self.sweep.source, self.sweep.frees
        wanted = strip * source.reserved + source.margin - self.ring
        if wanted <= 0:
            return -STRIP_AFTER_ROOM
        image, pixel = divmod(wanted - 1, source.pixels)
        start = self.start_of(image * len(frees) + bisect_left(frees, pixel + 1))
        return None if start is None else start + self.freeing

    def advance(self, sender: "_Clock | _Beats", reader: "_Clock | None", images: int) -> None:
        starts, strips, period = self.starts, self.sweep.strips, self.sweep.period
        while len(starts) < images * strips:
            image, strip = divmod(len(starts), strips)
            sent, later = self.arrivals[strip]
            made = sender.start_of(image * self.sent + sent)
            room = reader.room_for(len(starts)) if reader else 0
            if made is None or room is None:
                return
            rested = starts[-1] + period if starts else 0
            starts.append(max(made + later, room + STRIP_AFTER_ROOM, rested))


class _Beats:
    """The latest time of each beat, if they are asked for in order."""

    def __init__(self, reader: _Clock, waits_for_room: bool) -> None:
        self.reader, self.waits_for_room = reader, waits_for_room
        self.lateness = self.strips = 0

    def start_of(self, pixel: int) -> int:
        reader, sweep = self.reader, self.reader.sweep
        while self.waits_for_room:
            # This pixel is the first that must wait for the next strip to free its own.
            image, strip = divmod(self.strips, sweep.strips)
            freed = image * sweep.source.pixels + (sweep.frees[strip - 1] if strip else 0)
            first = freed + reader.ring - sweep.source.margin + 1
            if first > pixel:
                break
            room = reader.starts[self.strips] + reader.freeing
            self.lateness = max(self.lateness, room + BEAT_AFTER_ROOM - first)
            self.strips += 1
        return pixel + self.lateness
