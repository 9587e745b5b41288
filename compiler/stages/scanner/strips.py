"""Cutting a window's work into strips, and finding which pixels each needs and frees."""

from dataclasses import dataclass

from xnorforge.hw.scanner.sweep import SHORTEST_STRIP, Loop, Place, Raster, Sweep
from xnorforge.model.windows import Image, Window

# A signal of one row is cut into about this many strips, so that its buffers hold little of it.
STRIPS_OF_A_SIGNAL = 64


@dataclass(frozen=True)
class Strips:
    """Each is `groups` groups of pixels: a row, or a part of a row if they lie `along` it."""

    groups: int
    count: int
    along: bool
    cycles: int


def strips_for(image: Image, outputs: Image, lanes: int, group_steps: int) -> Strips:
    groups, strips = -(-outputs.width // lanes), outputs.height
    if along := image.height == outputs.height == 1:
        each = max(-(-groups // STRIPS_OF_A_SIGNAL), -(-SHORTEST_STRIP // group_steps))
        strips = -(-groups // each)
        groups = -(-groups // strips)
    return Strips(groups, strips, along, strips * max(SHORTEST_STRIP, groups * group_steps))


def sweep_of(
    source: Raster,
    window: Window,
    strips: Strips,
    lanes: int,
    inner: dict[str, Loop],
    ports: tuple[Place, ...],
    fill: int = 0,
) -> Sweep:
    """The `inner` loops make one group. It has no ring yet."""
    rows, columns = window.rows, window.columns
    group = Loop(strips.groups, columns=lanes * columns.stride)
    if strips.along:
        strip = Loop(strips.count, columns=group.turns * group.columns)
        step, start = strip.columns, -columns.before
        span = step - columns.stride + columns.span
    else:
        strip = Loop(strips.count, rows=rows.stride)
        step, start, span = (n * source.pitch for n in (rows.stride, -rows.before, rows.span))
    # Every strip waits for its image to begin, and the last waits for it to end.
    needs = [min(max(start + k * step + span, 1), source.pixels) for k in range(strip.turns - 1)]
    frees = [min(max(start + k * step, 0), need) for k, need in enumerate(needs, 1)]
    return Sweep(
        source,
        inner | {"group": group, "strip": strip},
        ports,
        Place(rows.before, columns.before),
        not rows.inside(source.height).all(),
        not columns.inside(source.width).all(),
        (*needs, source.pixels),
        (*frees, source.pixels),
        fill,
    )


def raster_of(
    outputs: Image, strips: Strips, planes: int, word: int, lanes: int = 1, burst: int = 1
) -> Raster:
    """What a station sends."""
    strip = strips.groups * lanes
    pitch = strip * strips.count if strips.along else strip
    sizes = outputs.height, outputs.width, pitch, outputs.channels
    return Raster(*sizes, planes, word, lanes, burst, reserved=strip, margin=strip)
