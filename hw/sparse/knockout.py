"""The first index of the largest score, in few cells: scores meet in pairs, a round a clock."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from xnorforge.hw.sparse.functions import CHOICE
from xnorforge.hw.sparse.schematic import LOW, Adder, Schematic, Wire, Wires
from xnorforge.hw.sparse.truth import ALWAYS, VARIABLES, composed

# The same choice, where the `low` input comes inverted.
CHOICE_OF_INVERTED = composed(CHOICE, (VARIABLES[0], ALWAYS ^ VARIABLES[1], VARIABLES[2]))


class _Contender(NamedTuple):
    score: Wires
    place: Wires


def knockout(schematic: Schematic, scores: Sequence[Wires], index_width: int) -> Wires:
    """The scores are unsigned and equally wide."""
    # Registers within a round would hold both scores, and so double its cells.
    schematic.budget = math.inf
    field = [
        _Contender(score, tuple(index >> place & 1 for place in range(index_width)))
        for index, score in enumerate(scores)
    ]
    while len(field) > 1:
        clock = schematic.registered_clock(wire for each in field for wire in each.score)
        pairs = zip(field[::2], field[1::2], strict=False)
        field = [*(_winner(schematic, *pair, clock) for pair in pairs), *field[len(field) & ~1 :]]
    return field[0].place


def _winner(schematic: Schematic, first: _Contender, second: _Contender, clock: int) -> _Contender:
    # Inverted before its register, the first score makes the comparison a bare carry chain.
    inverse = schematic.at(schematic.inverted(first.score), clock)
    challenge = schematic.at(second.score, clock)
    upset = _carry_out(schematic, inverse, challenge)

    def chosen(choice: int, lows: Sequence[Wire], highs: Sequence[Wire]) -> Wires:
        return tuple(
            schematic.lut(choice, [upset, *pair]) for pair in zip(lows, highs, strict=True)
        )

    places = (schematic.at(each.place, clock) for each in (first, second))
    return _Contender(chosen(CHOICE_OF_INVERTED, inverse, challenge), chosen(CHOICE, *places))


def _carry_out(schematic: Schematic, a: Wires, b: Wires) -> Wire:
    """Of their sum. A wire on both sides of a place is its carry, and would not route there."""
    carry, places = LOW, list[Wires]()
    for pair in zip(a, b, strict=True):
        if pair[0] == pair[1]:
            carry, places = pair[0], []
        else:
            places.append(pair)
    if not places:
        return carry
    firsts, seconds = zip(*places, strict=True)
    return schematic.add([Adder(firsts, seconds, carry, len(places) + 1)])[0][-1]
