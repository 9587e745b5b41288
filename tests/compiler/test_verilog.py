"""The rewriting for linters must not change what any operator computes."""

import operator

from amaranth import Cat, Const, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from tests.programs import icarus
from xnorforge.compiler.export.verilog import to_verilog

OPERATORS = ("add", "sub", "and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge")


class Operators(wiring.Component):
    """Every operator on operands that are empty, narrow, wide, signed and constant."""

    def __init__(self):
        super().__init__({"x": In(5), "y": Out(4096)})

    def elaborate(self, platform):
        x = self.x
        lefts = [x[:0], x[:2], x[:3].as_signed(), Cat(x[0], x[4]).as_signed()]
        rights = [x[:0], x[4], x[1:].as_signed(), Const(-2, signed(2)), Const(5)]
        results = [getattr(operator, f)(a, b) for f in OPERATORS for a in lefts for b in rights]
        for a in lefts:
            results += [a.all(), a.any(), a.xor(), ~a, -a, a << 2, a >> 1, Mux(a, x, 3)]
        m = Module()
        m.d.comb += self.y.eq(Cat(results))
        return m


def test_the_verilog_computes_what_amaranth_simulates(tmp_path):
    block, expected = Operators(), []

    async def bench(context):
        for x in range(32):
            context.set(block.x, x)
            expected.append(context.get(block.y))

    simulator = Simulator(block)
    simulator.add_testbench(bench)
    simulator.run()
    (tmp_path / "block.v").write_text(to_verilog(Operators(), "block"))
    (tmp_path / "tb.v").write_text("""
        module tb; integer x; wire [4095:0] y; block b(.x(x[4:0]), .y(y));
        initial for (x = 0; x < 32; x = x + 1) #1 $display("%h", y); endmodule""")
    assert [int(line, 16) for line in icarus(tmp_path, "tb.v", "block.v").split()] == expected
