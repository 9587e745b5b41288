"""Registers and counters for free-running pipelines."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value

MOST_LOADS = 16


@dataclass(frozen=True)
class Pipelining:
    """Where registers go. It fixes the timing, which is the same in every fabric.

    A memory answers in `read_latency` clocks, and `wire_registers` registers break the wires that
    cross the chip. Ranks of adders share a clock while their delays, in carry cells,
    sum to `rank_budget` or less.
    """

    read_latency: int
    wire_registers: int
    rank_budget: int


def address_width(count: int) -> int:
    return (count - 1).bit_length()


def delay(m: Module, value: Value, clocks: int = 1, name: str = "delayed") -> Value:
    """Data, later. With no reset and no enable, these registers need no control net."""
    for _ in range(clocks if len(value) else 0):
        later = Signal(value.shape(), name=name, reset_less=True)
        m.d.sync += later.eq(value)
        value = later
    return value


def delay_flag(m: Module, flag: Value, clocks: int = 1, name: str = "flag") -> Value:
    """A control bit, later. Reset clears it all along the way."""
    if clocks == 0:
        return flag
    line = Signal(clocks, name=name)
    m.d.sync += line.eq(Value.cast(line << 1 | flag)[:clocks])
    return line[-1]


class Taps:
    """A control bit that stands at `time`. Indexing gives it at any later time."""

    def __init__(self, m: Module, flag: Value, time: int) -> None:
        self.m, self.taps = m, {time: flag}

    def __getitem__(self, time: int) -> Value:
        while (latest := max(self.taps)) < time:
            self.taps[latest + 1] = delay_flag(self.m, self.taps[latest])
        return self.taps[time]


def replica(m: Module, value: Value, clocks: int = 1) -> Value:
    """Like `delay`, but synthesis keeps the last register apart, so it can sit near its loads."""
    if clocks == 0:
        return value
    copy = Signal(value.shape(), reset_less=True, attrs={"replica": 1})
    m.d.sync += copy.eq(delay(m, value, clocks - 1))
    return copy


def spread(m: Module, value: Value, loads: int, clocks: int) -> list[Value]:
    """`value`, `clocks` later, for each of `loads` users, with few users on any one register."""
    count = -(-loads // MOST_LOADS)
    copies = [replica(m, value, clocks) for _ in range(count)]
    return [copies[load * count // loads] for load in range(loads)]


def named(m: Module, value: Value, name: str) -> Value:
    """Amaranth copies an expression into each of its users, unless it is a signal."""
    if isinstance(value, Signal):
        return value
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def wrapping_counter(
    m: Module, period: int, advance: Value, name: str, start: int = 0, restart: Value | None = None
) -> tuple[Value, Value]:
    """Count `period` numbers, round and round. Gives the count, and a register set on the last."""
    if period <= 1:
        return Const(start), Const(1, 1)
    count = Signal(range(start + period), init=start, name=name)
    at_end = Signal(name=f"{name}_at_end")
    with m.If(advance):
        m.d.sync += count.eq(Mux(at_end, start, count + 1)), at_end.eq(count == start + period - 2)
    if restart is not None:
        with m.If(restart):
            m.d.sync += count.eq(start), at_end.eq(0)
    return count, at_end


def serialise(
    m: Module, word: Value, load: Value, parts: int, advance: Value | None = None
) -> Value:
    """After `load`, the equal parts of `word`, lowest first: one a clock, or one an `advance`."""
    width = len(word) // parts
    held, last = Signal(len(word) - width, reset_less=True), Signal(width, reset_less=True)
    with m.If(1 if advance is None else load | advance):
        m.d.sync += held.eq(Mux(load, word, Cat(held[width:], last)))
    with m.If(1 if advance is None else load):
        m.d.sync += last.eq(word[-width:])
    return Cat(held, last)[:width]


def increment(count: Value, by: Value) -> Value:
    """`count` plus one bit. For a few bits, plain LUTs are quicker than entering a carry chain."""
    return count ^ Cat(Cat(by, count[:bit]).all() for bit in range(len(count)))


def stretch(m: Module, flag: Value, clocks: int) -> Value:
    """Set in each of the `clocks` clocks after `flag`."""
    line = Signal(clocks, name="stretched")
    m.d.sync += line.eq(line >> 1 | flag.replicate(clocks))
    return line[0]
