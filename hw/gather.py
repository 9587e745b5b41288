"""Gathering codes into words, with no long path from the `ready` of the stage that takes them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream

from xnorforge.hw.pipeline import named, wrapping_counter
from xnorforge.hw.tile import resized


def skid(m: Module, source: Any) -> Any:
    """The same stream a clock later. The `ready` that the source sees is a register."""
    later = stream.Signature(len(source.payload)).create()
    spare = Signal(len(source.payload), reset_less=True)
    has_spare, moves = Signal(), named(m, ~later.valid | later.ready, "moves")
    m.d.comb += source.ready.eq(~has_spare)
    m.d.sync += has_spare.eq(~moves & (has_spare | source.valid))
    with m.If(~has_spare):
        m.d.sync += spare.eq(source.payload)
    with m.If(moves):
        m.d.sync += later.payload.eq(Mux(has_spare, spare, source.payload))
        m.d.sync += later.valid.eq(has_spare | source.valid)
    return later


def gather(m: Module, parts: Any, per_word: int, per_sample: int, width: int) -> Any:
    """A stream of words of `width` bits, each a clock after its last part.

    A sample starts a fresh word. The bits after its last part may be anything.
    """
    words, bits = stream.Signature(width).create(), len(parts.payload)
    per_word = min(per_word, per_sample)
    held = Signal(per_word * bits, reset_less=True)
    m.d.comb += parts.ready.eq(~words.valid | words.ready)
    shifts = named(m, parts.valid & parts.ready, "shifts")
    with m.If(shifts):
        m.d.sync += held.eq(Cat(held[bits:], parts.payload))

    word, short = held, per_sample % per_word * bits
    if short:
        _, ends_sample = wrapping_counter(m, per_sample, shifts, "part")
        _, ends_word = wrapping_counter(m, per_word, shifts, "place", restart=shifts & ends_sample)
        ends_word, is_short = ends_word | ends_sample, Signal(reset_less=True)
        with m.If(shifts):
            m.d.sync += is_short.eq(ends_sample)
        word = Cat(Mux(is_short, held[-short:], held[:short]), held[short:])
    else:
        _, ends_word = wrapping_counter(m, per_word, shifts, "place")
    with m.If(parts.ready):
        m.d.sync += words.valid.eq(parts.valid & ends_word)
    m.d.comb += words.payload.eq(resized(word, width))
    return words


def split_planes(m: Module, codes: Any, planes: int) -> Any:
    """Each word of `codes` as its planes, the most significant first. It takes a clock more."""
    width = len(codes.payload) // planes
    words, held = stream.Signature(width).create(), Signal(width * planes, reset_less=True)
    # A thermometer code of the planes that are left.
    left = Signal(planes)
    m.d.comb += words.payload.eq(held[:width]), words.valid.eq(left[0]), codes.ready.eq(~left[0])
    split = Cat(codes.payload[place::planes] for place in reversed(range(planes)))
    with m.If(~left[0] | words.ready):
        m.d.sync += held.eq(Mux(left[0], Cat(held[width:], held[-width:]), split))
        m.d.sync += left.eq(Mux(left[0], left >> 1, codes.valid.replicate(planes)))
    return words
