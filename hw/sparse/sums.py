"""Sums with constant weights. Each nonzero digit of a weight is one addend, and a zero is none."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from xnorforge.hw.carry import truth_table
from xnorforge.hw.popcount import COUNT_OF_THREE
from xnorforge.hw.sparse.schematic import LOW, Adder, Schematic, Wire, Wires

FULL_ADDER = [truth_table(function, 3) for function in COUNT_OF_THREE]


class Number(NamedTuple):
    """`bits << shift`, where the `bits` come lowest first and never exceed `most`."""

    bits: Wires
    most: int
    shift: int = 0

    @classmethod
    def constant(cls, value: int) -> "Number":
        return cls(tuple(value >> place & 1 for place in range(value.bit_length())), value)

    def padded(self, width: int | None = None) -> Wires:
        """With its shift as zeros. It is cut or filled to any `width`."""
        return ((LOW,) * self.shift + self.bits + (LOW,) * (width or 0))[:width]


class WeightedSum:
    """The weighted numbers, plus any given base, come to `base` plus `total()`."""

    def __init__(
        self, schematic: Schematic, terms: Iterable[tuple[Number, int]], base: int = 0
    ) -> None:
        self.schematic, self.base = schematic, base
        self.columns: dict[int, list[Number]] = defaultdict(list)
        for (bits, most, shift), weight in terms:
            for place, is_negative in signed_digits(weight << shift) if most else ():
                if is_negative:
                    ones = (1 << len(bits)) - 1
                    self.base -= ones << place
                    self.columns[place].append(Number(schematic.inverted(bits), ones, place))
                else:
                    self.columns[place].append(Number(bits, most, place))

    def total(self, constant: int = 0) -> Number:
        """Neighbours in the list of terms meet first, so a local layer has short wires."""
        extra = [Number.constant(constant)] * (constant > 0)
        totals = []
        for _, addends in sorted(self.columns.items()):
            totals.append(self._column(addends, extra))
            extra = []
        totals = totals or [Number.constant(constant)]
        return self._tree(totals, [LOW] * (len(totals) - 1))

    def _column(self, addends: Sequence[Number], extra: Sequence[Number]) -> Number:
        """Of every four lone bits, three meet in a full adder and one is a carry further up."""
        numbers = [*extra, *(each for each in addends if len(each.bits) > 1)]
        bits = deque(each.bits[0] for each in addends if len(each.bits) == 1)
        carries = [bits.popleft() if bits else LOW for _ in numbers[1:]]
        while bits:
            if numbers:
                carries.append(bits.popleft() if len(bits) > 1 else LOW)
            most = min(3, len(bits))
            three = [bits.popleft() if bits else LOW for _ in range(3)]
            count = (self.schematic.lut(digit, three) for digit in FULL_ADDER[: most.bit_length()])
            numbers.append(Number(tuple(count), most, addends[0].shift))
        return self._tree(numbers, carries)

    def _tree(self, numbers: list[Number], carries: list[Wire]) -> Number:
        """Each of the `carries` lies between two numbers, and joins the adder in which they meet.

        Every other rank starts from the far end, so an odd one out is not left out again.
        """
        while len(numbers) > 1:
            pairs = list(map(_Pair.of, numbers[::2], numbers[1::2], carries[::2]))
            sums = iter(self.schematic.add([pair.adder for pair in pairs if pair.overlaps]))
            totals = [pair.total(next(sums) if pair.overlaps else pair.adder.b) for pair in pairs]
            numbers, carries = [*totals, *numbers[2 * len(pairs) :]][::-1], carries[1::2][::-1]
        return numbers[0]


class _Pair(NamedTuple):
    """Two numbers to add. The bits of one that lie `below` all of the other's need no adder."""

    below: Wires
    adder: Adder
    most: int
    shift: int

    @classmethod
    def of(cls, first: Number, second: Number, carry: Wire) -> "_Pair":
        lower, upper = sorted((first, second), key=lambda number: number.shift)
        gap = upper.shift - lower.shift
        most = lower.most + (upper.most + (carry != LOW) << gap)
        adder = Adder(lower.bits[gap:], upper.bits, carry, (most >> gap).bit_length())
        return cls((*lower.bits, *[LOW] * gap)[:gap], adder, most, lower.shift)

    @property
    def overlaps(self) -> bool:
        return any(wire != LOW for wire in (*self.adder.a, self.adder.carry))

    def total(self, above: Wires) -> Number:
        return Number(self.below + above, self.most, self.shift)


def signed_digits(value: int) -> Iterator[tuple[int, bool]]:
    """The fewest powers of two that make it: the place of each, and whether it is taken away."""
    place = 0
    while value:
        if value & 1:
            is_negative = bool(value & 2)
            yield place, is_negative
            value += 1 if is_negative else -1
        value >>= 1
        place += 1
