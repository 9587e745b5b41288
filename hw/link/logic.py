"""Small idioms that keep the link's paths short."""

from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    DomainRenamer,
    Module,
    Mux,
    ResetSignal,
    Signal,
    Value,
)

from xnorforge.hw.pipeline import increment


def flag(value: Value, mask: int) -> Value:
    return value[mask.bit_length() - 1]


def next_count(count: Value, wraps: Value | int = 0) -> Value:
    """`count + 1`, or 0."""
    return Mux(wraps, 0, increment(count, Const(1)))


def reaches(count: Value, number: int) -> Value:
    """`count == number` for a count that comes from below, which only the 1s of `number` decide."""
    return Cat(bit for place, bit in enumerate(count) if number >> place & 1).all()


def reset_to(m: Module, register: Signal, value: int) -> None:
    """Call this last. Where registers start as 0, each 1 in an `init` would cost an inverter."""
    with m.If(ResetSignal()):
        m.d.sync += register.eq(value)


def reset_by(m: Module, reset: Value, name: str) -> DomainRenamer:
    """Puts components in a domain of their own, so that `reset` reaches them through no logic."""
    m.domains += (domain := ClockDomain(name, local=True))
    m.d.comb += domain.clk.eq(ClockSignal()), domain.rst.eq(reset)
    return DomainRenamer(name)
