"""From a layer's totals to an answer: signs, levels, values, or the index of the largest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import or_
from typing import Literal, NamedTuple

from amaranth import Cat, Const, Module, Value

from xnorforge.hw.pipeline import delay, named
from xnorforge.hw.staircase import Staircase, climb, staircase_latency

# Contenders that meet in one round. Comparing all pairs costs area and saves clocks.
LARGEST_ROUND = 12
# Up to this many, finding the winner and selecting it fit in one clock.
QUICK_ROUND = 3

ReadoutKind = Literal["bits", "levels", "values", "class"]


@dataclass(frozen=True)
class Readout:
    """What becomes of the last layer's `count` scores of `width` bits.

    A bit is a score's sign, a value is a signed score less its `dropped` low bits, and a class is
    the first index of the largest unsigned score. A level counts which of its `thresholds` a score
    passes, and levels go out as planes, the most significant first.
    """

    kind: ReadoutKind
    count: int
    width: int
    thresholds: int = 1
    dropped: int = 0

    @property
    def field_width(self) -> int:
        if self.kind == "class":
            return max(1, (self.count - 1).bit_length())
        return self.width - self.dropped if self.kind == "values" else self.thresholds.bit_length()

    @property
    def output_width(self) -> int:
        return self.field_width * (1 if self.kind == "class" else self.count)

    @property
    def latency(self) -> int:
        """Clocks that `answer` takes."""
        if self.kind == "levels":
            return staircase_latency(self.thresholds)
        return maximum_latency(self.count) if self.kind == "class" else 0

    def fields(self, scores: Sequence[Value]) -> Value:
        if self.kind == "bits":
            return Cat(score[-1] for score in scores)
        return Cat(score[self.dropped : self.width] for score in scores)

    def answer(self, m: Module, scores: Sequence[Value], staircases: Sequence[Staircase]) -> Value:
        """The answer, from all the scores at once."""
        if self.kind == "class":
            return maximum(m, [score[: self.width] for score in scores]).place
        if self.kind == "values":
            return self.fields(scores)
        neurons = list(zip(scores, staircases, strict=True))
        if self.kind == "bits":
            return Cat(~score[-1] if stairs.inverted else score[-1] for score, stairs in neurons)
        levels = [climb(m, score[: self.width], stairs) for score, stairs in neurons]
        return Cat(Cat(plane) for plane in reversed(list(zip(*levels, strict=True))))


class Contender(NamedTuple):
    score: Value
    place: Value


def rounds(count: int) -> list[tuple[int, int]]:
    """The number of contenders in each round of `maximum`, and the size of its groups."""
    result = []
    while count > 1:
        groups = -(-count // LARGEST_ROUND)
        result.append((count, -(-count // groups)))
        count = -(-count // result[-1][1])
    return result


def maximum_latency(count: int) -> int:
    return sum(2 + (size > QUICK_ROUND) for _, size in rounds(count))


def maximum(m: Module, scores: Sequence[Value]) -> Contender:
    """The largest unsigned score and its first index, `maximum_latency` clocks later."""
    index_width = (len(scores) - 1).bit_length()
    field = [Contender(score, Const(index, index_width)) for index, score in enumerate(scores)]
    for count, size in rounds(len(scores)):
        slow = size > QUICK_ROUND
        field = [_winner(m, field[start : start + size], slow) for start in range(0, count, size)]
    return field[0]


def _winner(m: Module, group: Sequence[Contender], slow: bool) -> Contender:
    places = range(len(group))
    # A difference's sign is a bare carry chain, where `>` also tests for equality.
    upset = {
        (a, b): delay(m, (group[a].score - group[b].score)[-1], name="upset")
        for a, b in combinations(places, 2)
    }
    chosen = []
    for place, contender in enumerate(group):
        beats = [upset[a, place] for a in places[:place]]
        holds = [~upset[place, b] for b in places[place + 1 :]]
        wins = delay(m, named(m, Cat(*beats, *holds).all(), "wins"), slow, "wins")
        held = delay(m, Cat(*contender), 1 + slow, "contender")
        chosen.append(held & wins.replicate(len(held)))
    best = delay(m, reduce(or_, chosen), name="best")
    return Contender(best[: len(group[0].score)], best[len(group[0].score) :])
