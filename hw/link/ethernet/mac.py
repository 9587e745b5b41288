"""The MAC and the RGMII pins' timing, which are LiteEth's."""

import pkgutil
import re
from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from amaranth import ClockSignal, Instance, Module, ResetSignal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.base.errors import ToolError
from xnorforge.hw.link.ethernet.sorter import Received

MODULE = "xnorforge_mac"
RX_PINS, TX_PINS = (
    tuple(f"{way}_{wire}" for wire in ("clk", "ctl", "d0", "d1", "d2", "d3"))
    for way in ("rx", "tx")
)
RESET_PIN = "phy_reset_n"
PINS = {**dict.fromkeys(RX_PINS, In(1)), **dict.fromkeys((*TX_PINS, RESET_PIN), Out(1))}
#: The FIFOs between the wire's clock and ours are one LUT deep.
CROSSING_DEPTH = 16
COMMENT = re.compile(r"^\s*//.*\n", re.MULTILINE)


class LiteEthPhy(NamedTuple):
    """The names of a family's RGMII class in LiteEth, and of LiteX's table of its cells."""

    phy: str
    cells: str


class Mac(wiring.Component):
    """An instance of `mac_verilog`, on these `pins`. Bit 8 of `to_send` marks a frame's end."""

    def __init__(self, pins: Mapping[str, Value]) -> None:
        self.pins = pins
        super().__init__({"received": Out(Received), "to_send": In(stream.Signature(9))})

    def elaborate(self, platform: object) -> Module:
        m, received, to_send = Module(), self.received, self.to_send
        m.submodules.liteeth = Instance(
            MODULE,
            *(("i" if name in RX_PINS else "o", name, pin) for name, pin in self.pins.items()),
            *(("o", f"received_{name}", getattr(received, name)) for name in Received.members),
            # Logic is mapped to be no quicker than the slowest path in its module.
            a_keep_hierarchy=1,
            i_sys_clk=ClockSignal(),
            i_sys_rst=ResetSignal(),
            i_send_data=to_send.payload[:8],
            i_send_last=to_send.payload[8],
            i_send_valid=to_send.valid,
            o_send_ready=to_send.ready,
        )
        return m


@cache
def mac_verilog(family: LiteEthPhy, rx_delay_ns: float, tx_delay_ns: float) -> str:
    """The module that `Mac` instantiates, with the delays that a board's PHY needs."""
    try:
        import migen
        from liteeth.mac.core import LiteEthMACCore
        from litex.gen.fhdl.verilog import convert
        from litex.soc.interconnect.stream import Buffer
    except ImportError as error:
        raise ToolError(
            f"an Ethernet link needs LiteEth, and {error.name} is not installed; "
            "in xnorforge's folder, run `pip install '.[ethernet]'`"
        ) from error

    top, ports = migen.Module(), {}

    def port(name: str, width: int = 1) -> Any:
        ports[name] = migen.Signal(width, name_override=name)
        return ports[name]

    top.clock_domains.cd_sys = migen.ClockDomain("sys")
    rx_clk, rx_ctl, *rx_data = map(port, RX_PINS)
    tx_clk, tx_ctl, *tx_data = map(port, TX_PINS)
    clocks, reset = SimpleNamespace(rx=rx_clk, tx=tx_clk), port(RESET_PIN)
    pads = SimpleNamespace(
        rx_ctl=rx_ctl, rx_data=rx_data, tx_ctl=tx_ctl, tx_data=tx_data, rst_n=reset
    )
    delays = {"rx_delay": rx_delay_ns * 1e-9, "tx_delay": tx_delay_ns * 1e-9}
    top.submodules.phy = phy = pkgutil.resolve_name(family.phy)(
        clocks, pads, with_inband_status=False, **delays
    )
    crossings = {"depth": CROSSING_DEPTH, "buffered": True}
    options = {f"{way}_cdc_{name}": v for way in ("rx", "tx") for name, v in crossings.items()}
    top.submodules.mac = mac = LiteEthMACCore(_adapted(top, phy), dw=8, **options)
    # The FCS's verdict takes most of a clock, so it gets a register before the crossing.
    top.submodules.checked = checked = migen.ClockDomainsRenamer("eth_rx")(
        Buffer(mac.source.description)
    )
    mac.rx_datapath.pipeline.insert(-2, checked)
    top.comb += [
        *(
            port(f"received_{n}", m.shape).eq(getattr(mac.source, n))
            for n, m in Received.members.items()
        ),
        mac.source.ready.eq(1),
        mac.sink.data.eq(port("send_data", 8)),
        mac.sink.last.eq(port("send_last")),
        mac.sink.last_be.eq(mac.sink.last),
        mac.sink.valid.eq(port("send_valid")),
        port("send_ready").eq(mac.sink.ready),
    ]
    verilog = convert(
        top,
        ios={top.cd_sys.clk, top.cd_sys.rst, *ports.values()},
        name=MODULE,
        platform=SimpleNamespace(device=""),
        special_overrides=pkgutil.resolve_name(family.cells),
    )
    undated = COMMENT.sub("", verilog.main_source)
    return f"\n// From LiteEth, under the BSD 2-Clause licence.\n{undated}"


def _adapted(top: Any, phy: Any) -> Any:
    """The PHY, with a register before its outputs, as their pins lie far from the logic.

    At a width of 8 bits, LiteEth checks a frame's FCS only if `last_be` is set with `last`.
    """
    from litex.soc.interconnect.stream import Endpoint

    sink, source = Endpoint(phy.sink.description), Endpoint(phy.source.description)
    top.sync.eth_tx += [phy.sink.valid.eq(sink.valid), phy.sink.data.eq(sink.data)]
    top.comb += [sink.ready.eq(1), phy.source.connect(source), source.last_be.eq(phy.source.last)]
    return SimpleNamespace(dw=phy.dw, sink=sink, source=source)
