"""Counting a sample's beats as they arrive."""

from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value

from xnorforge.hw.pipeline import delay, named, wrapping_counter


class Beat(NamedTuple):
    """`data` comes a clock after the rest, with zeros in place of any bits beyond the inputs."""

    accepted: Value
    number: Value
    ends_plane: Value
    last: Value
    data: Value


def receive(m: Module, port: Any, inputs: int, planes: int, by_words: bool = False) -> Beat:
    """`number` counts plane by plane, even if the beats come `by_words`: all planes of each."""
    width = len(port.payload)
    per_plane = -(-inputs // width)
    accepted = named(m, port.valid & port.ready, "accepted")
    if by_words and planes > 1 and per_plane > 1:
        number, ends_plane, last = _count_by_words(m, accepted, per_plane, planes)
    else:
        number, last = wrapping_counter(m, planes * per_plane, accepted, "beat")
        ends_plane = last if planes == 1 else wrapping_counter(m, per_plane, accepted, "chunk")[1]
    used = inputs - (per_plane - 1) * width
    data = Cat(port.payload[:used], Mux(ends_plane, 0, port.payload[used:]))[:width]
    return Beat(accepted, number, ends_plane, last, delay(m, data, name="beat_data"))


def _count_by_words(
    m: Module, accepted: Value, per_plane: int, planes: int
) -> tuple[Value, Value, Value]:
    """The beat's number, and whether it ends its plane and its sample."""
    _, ends_word = wrapping_counter(m, planes, accepted, "plane")
    word, ends_plane = wrapping_counter(m, per_plane, accepted & ends_word, "chunk")
    start = Signal(range(planes * per_plane), name="plane_start")
    with m.If(accepted):
        m.d.sync += start.eq(Mux(ends_word, 0, start + per_plane))
    return (start + word)[: len(start)], ends_plane, ends_plane & ends_word
