"""A core behind a transport's pins."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from xnorforge.hw.fabric import Fabric
from xnorforge.hw.link.format import Layout
from xnorforge.hw.link.logic import reset_by
from xnorforge.hw.link.protocol import Protocol
from xnorforge.hw.link.selftest import SelfTest
from xnorforge.hw.link.transport import Transport


class Link(wiring.Component):
    """Transport, protocol, self-test, core. Its ports are the transport's pins and settings."""

    def __init__(self, transport: Transport, core: Any, layout: Layout, fabric: Fabric) -> None:
        self.transport, self.core, self.layout, self.fabric = transport, core, layout, fabric
        super().__init__({**transport.pins, **transport.settings})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.transport = transport = self.transport
        m.submodules.protocol = protocol = Protocol(self.layout, transport.symbols)
        self_test = SelfTest(self.core, self.layout, transport.symbols, self.fabric)
        m.submodules.self_test = reset_by(m, protocol.core_reset, "core")(self_test)
        wiring.connect(m, transport.line, protocol.line)
        wiring.connect(m, protocol.core, self_test.port)
        for name, member in self.signature.members.items():
            outer, inner = getattr(self, name), getattr(transport, name)
            m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        return m
