"""The one kind of register behind the CRCs, the checksum and the cycle count."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.format import CRC32
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.pipeline import named


def advance(state: int, polynomial: int, places: int = 1) -> int:
    """What a `SignatureRegister` makes of `state`, after its data is XORed into that."""
    for _ in range(places):
        state = state >> 1 ^ (polynomial if state & 1 else 0)
    return state


class SignatureRegister(wiring.Component):
    """A linear feedback shift register. It has no carries, and it is read by shifting.

    `absorb` XORs `data` in and advances it by `places`. `shift` moves it a symbol toward `out`,
    with `fill` entering at the far end. Both show a clock later, or for bits two.

    `clear` sets it to all ones. For bits that is a shift, which spares a wire to every register, so
    it must last until ones have come all the way from `fill`.

    `mark` puts a 0 bit before a byte. For bits it comes in a clock of its own, with a 0 in `data`.
    """

    def __init__(self, symbols: Symbols, polynomial: int, data_width: int, places: int = 1) -> None:
        self.symbols, self.polynomial, self.places = symbols, polynomial, places
        strobes = {name: In(1) for name in ("absorb", "mark", "shift", "clear")}
        ends = {"fill": In(symbols.width, init=(1 << symbols.width) - 1), "out": Out(symbols.width)}
        super().__init__({**strobes, **ends, "data": In(data_width)})

    @classmethod
    def crc(cls, symbols: Symbols) -> "SignatureRegister":
        return cls(symbols, CRC32, symbols.width, symbols.width)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        symbols, state = self.symbols, Signal(self.polynomial.bit_length(), reset_less=True)
        enable = symbols.settled(m, self.absorb | self.mark | self.shift | self.clear, "enable")
        shifting = symbols.settled(m, self.shift | self.clear, "shifting")
        marked = state if symbols.are_bits else Mux(self.mark, self.advanced(state, 1), state)
        mixed = named(m, marked ^ symbols.settled(m, self.data, "data"), "mixed")
        shifted = Cat(state[symbols.width :], self.fill)
        with m.If(enable):
            m.d.sync += state.eq(Mux(shifting, shifted, self.advanced(mixed, self.places)))
        if not symbols.are_bits:
            with m.If(self.clear):
                m.d.sync += state.eq(-1)
        m.d.comb += self.out.eq(state)
        return m

    def advanced(self, state: Value, places: int) -> Value:
        """`advance` is linear, so a new bit is the XOR of the old ones that alone would set it."""
        effects = [advance(1 << n, self.polynomial, places) for n in range(len(state))]
        return Cat(
            Cat(state[n] for n, effect in enumerate(effects) if effect >> place & 1).xor()
            for place in range(len(state))
        )
