"""From the words that a convolver's ports read to the inputs of its lanes."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, Signal, Value

from xnorforge.hw.pipeline import delay, replica
from xnorforge.hw.scanner.lines import Read, filled
from xnorforge.hw.scanner.loops import Nest
from xnorforge.hw.scanner.shapes import TERM_LATENCY, ConvolverShape
from xnorforge.hw.scanner.sweep import Place

# The bits whose plane one copy of the choice picks.
BITS_PER_CHOICE = 32


def lane_inputs(
    m: Module, shape: ConvolverShape, nest: Nest, reads: Sequence[Read], plane: Value
) -> list[Value]:
    """Each lane's taps at the input time, and then a bit of the fill, to make up an odd pair."""
    sweep, source = shape.sweep, shape.sweep.source
    words = {place: read.word for place, read in zip(sweep.ports, reads, strict=True)}
    if sweep.is_padded:
        fill = filled(source, sweep.fill, source.word)
        for place, (word, is_padding) in zip(sweep.ports, reads, strict=True):
            words[place] = delay(m, Mux(is_padding, fill, word), name="padded")
    if shape.held_columns:
        words = dict(_held(m, shape, nest, words))
    spare, *planes = _one_plane(m, shape, [filled(source, sweep.fill, 1), *words.values()], plane)
    tapped = dict(zip(words, planes, strict=True))
    return [Cat(*(tapped[tap] for tap in taps), spare) for taps in shape.taps]


def _held(
    m: Module, shape: ConvolverShape, nest: Nest, rows: dict[Place, Value]
) -> Iterator[tuple[Place, Value]]:
    """Each port gives a column a clock. When all are there, they stay for the group's steps."""
    tapped = {tap for taps in shape.taps for tap in taps}
    all_read = shape.word_time + shape.held_columns - 1
    opens = nest.opens("burst", all_read - 1)
    for place, word in rows.items():
        for column in reversed(range(shape.held_columns)):
            if (tap := Place(place.row, column)) in tapped:
                held = Signal(len(word), reset_less=True)
                with m.If(replica(m, opens)):
                    m.d.sync += held.eq(word)
                yield tap, held
            word = delay(m, word, column > 0, "column")


def _one_plane(m: Module, shape: ConvolverShape, words: list[Value], plane: Value) -> list[Value]:
    """`plane` stands at the `TERM_LATENCY`, and the words a clock before the input time."""
    source = shape.sweep.source
    if source.planes == 1:
        return words
    plane = delay(m, plane, shape.input_time - 2 - TERM_LATENCY, "plane")
    one_hot, planes = Cat(plane == n for n in range(source.planes)), []
    for number, word in enumerate(words):
        if number % -(-BITS_PER_CHOICE // source.word) == 0:
            chosen = replica(m, one_hot)
        width = len(word) // source.planes
        offers = (word.word_select(n, width) & c.replicate(width) for n, c in enumerate(chosen))
        planes.append(delay(m, reduce(or_, offers), name="x"))
    return planes
