"""The MAC and the RGMII pins' timing, which are LiteEth's."""

from collections.abc import Mapping
from typing import NamedTuple

from amaranth import ClockSignal, Instance, Module, ResetSignal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.ethernet.sorter import Received

MODULE = "xnorforge_mac"
RX_PINS, TX_PINS = (
    tuple(f"{way}_{wire}" for wire in ("clk", "ctl", "d0", "d1", "d2", "d3"))
    for way in ("rx", "tx")
)
RESET_PIN = "phy_reset_n"
PINS = {**dict.fromkeys(RX_PINS, In(1)), **dict.fromkeys((*TX_PINS, RESET_PIN), Out(1))}


class LiteEthPhy(NamedTuple):
    """The names of a family's RGMII class in LiteEth, and of LiteX's table of its cells."""

    phy: str
    cells: str


class Mac(wiring.Component):
    """The module of liteeth.py, on these `pins`. Bit 8 of `to_send` marks a frame's end."""

    def __init__(self, pins: Mapping[str, Value]) -> None:
        self.pins = pins
        super().__init__({"received": Out(Received), "to_send": In(stream.Signature(9))})

    def elaborate(self, platform: object) -> Module:
        m, received, to_send = Module(), self.received, self.to_send
        m.submodules.liteeth = Instance(
            MODULE,
            *(("i" if name in RX_PINS else "o", name, pin) for name, pin in self.pins.items()),
            *(("o", f"received_{name}", getattr(received, name)) for name in Received.members),
            # Synthesis lets every path in a module grow as long as its longest, which is in here.
            a_keep_hierarchy=1,
            i_sys_clk=ClockSignal(),
            i_sys_rst=ResetSignal(),
            i_send_data=to_send.payload[:8],
            i_send_last=to_send.payload[8],
            i_send_valid=to_send.valid,
            o_send_ready=to_send.ready,
        )
        return m
