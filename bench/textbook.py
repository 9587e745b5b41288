"""The baseline: XNOR, full adders, a registered adder tree, an accumulator and a threshold."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from xnorforge.hw.pipeline import delay, replica
from xnorforge.hw.popcount import majority, parity


class TextbookArray(wiring.Component):
    """The ports of `hw.array.Array` with one lane, and a register after every level of logic."""

    def __init__(self, simd: int, pe: int, width: int) -> None:
        self.simd, self.width = simd, width
        super().__init__(
            {
                "x": In(simd).array(1),
                "weights": In(simd * pe),
                "first": In(1),
                "biases": In(width * pe),
            }
        )
        self.totals = [[Signal(width, reset_less=True) for _ in range(pe)]]
        self.count_latency = 2 + (-(-simd // 3) - 1).bit_length()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        first = delay(m, self.first, self.count_latency - 1)
        for n, total in enumerate(self.totals[0]):
            count = self.popcount(
                m, delay(m, ~(self.x[0] ^ self.weights.word_select(n, self.simd)))
            )
            running = Signal(self.width, reset_less=True)
            m.d.sync += running.eq(Mux(replica(m, first), count, running + count))
            m.d.sync += total.eq(running + self.biases.word_select(n, self.width))
        return m

    @staticmethod
    def popcount(m: Module, bits: Value) -> Value:
        """Each term carries its largest value, so that no adder is wider than it need be."""
        terms = []
        for start in range(0, len(bits), 3):
            triple = [*bits[start : start + 3], 0, 0][:3]
            terms.append((delay(m, Cat(parity(*triple), majority(*triple))), 3))
        while len(terms) > 1:
            pairs = [terms[start : start + 2] for start in range(0, len(terms), 2)]
            terms = []
            for pair in pairs:
                most = sum(most for _, most in pair)
                value = pair[0][0] + pair[1][0] if len(pair) == 2 else pair[0][0]
                terms.append((delay(m, value[: most.bit_length()]), most))
        return terms[0][0]
