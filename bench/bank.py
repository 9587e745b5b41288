"""Many cores in one simulator, since starting the C++ compiler costs more than a small core."""

from collections.abc import Sequence
from dataclasses import replace

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.verilog import to_verilog
from xnorforge.hw.axi.wrapper import WithAxiClock, axi_ports
from xnorforge.sim.simulator import Simulator


def compile_bank(cores: Sequence[AxiCore]) -> list[tuple[Simulator, bytes]]:
    """For each core a simulator, and the image to load into it."""
    sources = {"bank.v": to_verilog(WithAxiClock(Bank(cores)), "bank")}
    shared = Simulator.compile(sources, "bank", cores[0])
    return [
        (replace(shared, core=core), bytes([number]) + (core.design.image or b""))
        for number, core in enumerate(cores)
    ]


class Bank(wiring.Component):
    """Acts as the core whose number is the first byte loaded. The others get no clock."""

    def __init__(self, cores: Sequence[AxiCore]) -> None:
        self.cores = cores
        input_width = max(core.shape.gears_in.source for core in cores)
        output_width = max(core.shape.gears_out.sink for core in cores)
        super().__init__(axi_ports(input_width, output_width, loads=True))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The choice is made while the clock is low, so that no core gets half a pulse.
        m.domains.falling = falling = ClockDomain(clk_edge="neg", reset_less=True)
        m.d.comb += falling.clk.eq(ClockSignal())
        chosen = Signal(len(self.cores))
        with m.If(self.s_axis_load_tvalid & ~chosen.any()):
            m.d.falling += chosen.eq(1 << self.s_axis_load_tdata)

        for number, core in enumerate(self.cores):
            inner, domain = core.component(), ClockDomain(f"core{number}")
            m.domains += domain
            m.submodules += DomainRenamer(domain.name)(inner)
            m.d.comb += domain.clk.eq(ClockSignal() & chosen[number]), domain.rst.eq(ResetSignal())
            for name, member in inner.signature.members.items():
                if member.flow == In:
                    m.d.comb += getattr(inner, name).eq(getattr(self, name))
                else:
                    with m.If(chosen[number]):
                        m.d.comb += getattr(self, name).eq(getattr(inner, name))
        return m
