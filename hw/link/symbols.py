"""The protocol's two sizes. A symbol is the bits that it moves at once: one, or a whole byte."""

from enum import Enum

from amaranth import Module, Signal, Value

from xnorforge.hw.pipeline import delay, named

#: The bit-serial protocol spreads the work on each bit over this many clocks.
FEWEST_CLOCKS_PER_BIT = 5


class Symbols(Enum):
    """The logic is the same for both sizes, and the registers lie in other places.

    Bits come slowly, so whatever is known of one stays true for some clocks. Bytes may come in
    every clock, so whatever is known of one must move along with it.
    """

    BITS = 1
    BYTES = 8

    @property
    def width(self) -> int:
        return self.value

    @property
    def are_bits(self) -> bool:
        return self is Symbols.BITS

    def settled(self, m: Module, value: Value, name: str = "settled") -> Value:
        """`value` a clock later for bits, where there is time to shorten a path. Else at once."""
        return delay(m, value, name=name) if self.are_bits else named(m, value, name)

    def kept(self, m: Module, value: Value, moves: Value | int = 1, name: str = "kept") -> Value:
        """`value` as it was when the bytes last moved. For bits it is still there."""
        if self.are_bits:
            return value
        register = Signal(len(value), name=name)
        with m.If(moves):
            m.d.sync += register.eq(value)
        return register

    def registered(self, m: Module, value: Value, moves: Value, name: str) -> Value:
        """`value` behind one register, in either size."""
        return self.settled(m, self.kept(m, value, moves, name), name)
