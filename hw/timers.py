"""Flags that rise at set times, each one LUT from a register, for loops that turn every clock."""

from collections.abc import Iterable, Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value

from xnorforge.hw.pipeline import delay


def any_of(flags: Iterable[Value]) -> Value:
    return Cat(flags).any()


def select(flags: Sequence[Value], constants: Sequence[int], width: int) -> Value:
    """The constant whose flag is set, or 0."""
    pairs = list(zip(flags, constants, strict=True))
    return Cat(any_of(flag for flag, k in pairs if k >> bit & 1) for bit in range(width))


def shows(counter: Value, number: int, among: range) -> Value:
    """`counter == number`, for a counter that lies `among` these, from as few bits as tell it."""
    ignored = 0
    for bit in reversed(range(len(counter))):
        if not any(twin in among for twin in _nearest_twins(number, ignored | 1 << bit)):
            ignored |= 1 << bit
    bits = (bit for bit in range(len(counter)) if not ignored >> bit & 1)
    return Cat(counter[bit] if number >> bit & 1 else ~counter[bit] for bit in bits).all()


def _nearest_twins(number: int, ignored: int) -> set[int]:
    """The next numbers down and up that differ from `number` only in the `ignored` bits."""
    down, up = (number & ignored) - 1, (number | ~ignored) + 1
    return {number & ~ignored | other & ignored for other in (down, up)}


class Timer:
    """Counts the clocks since `mark`, which comes again within `longest` clocks."""

    def __init__(self, m: Module, mark: Value, longest: int) -> None:
        self.m, self.mark = m, mark
        self.count = Signal(range(max(1, longest - 2)), reset_less=True)
        m.d.sync += self.count.eq(Mux(mark, 0, self.count + 1))

    def after(self, clocks: int, within: int) -> Value:
        """Set `clocks` after the latest mark, and in no other of the first `within` clocks."""
        if within == 1:
            return Const(1)
        if clocks == 0:
            return self.mark
        if clocks == 1:
            return delay(self.m, self.mark, name="marked") & ~self.mark
        nearly = shows(self.count, clocks - 2, range(within - 2)) & ~self.mark
        return delay(self.m, nearly, name="due") & ~self.mark
