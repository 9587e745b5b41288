"""The Verilog of the module that `Mac` instantiates. Only this needs the `ethernet` extra."""

import pkgutil
import re
from functools import cache
from types import SimpleNamespace
from typing import Any

from liteeth.mac.core import LiteEthMACCore
from litex.gen.fhdl.verilog import convert
from litex.soc.interconnect.stream import Buffer, Endpoint
from migen import ClockDomain, ClockDomainsRenamer, Module, Signal

from xnorforge.hw.link.ethernet.mac import MODULE, PINS, RESET_PIN, RX_PINS, TX_PINS, LiteEthPhy

#: The FIFOs between the wire's clock and ours are one LUT deep.
CROSSING_DEPTH = 16
RECEIVED, SEND = ("valid", "data", "last", "error"), ("valid", "data", "last", "ready")
COMMENT = re.compile(r"^\s*//.*\n", re.MULTILINE)


@cache
def mac_verilog(family: LiteEthPhy, rx_delay_ns: float, tx_delay_ns: float) -> str:
    """With the delays that a board's PHY needs."""
    top = Module()
    top.clock_domains.cd_sys = ClockDomain("sys")
    ports = {name: Signal(name_override=name) for name in PINS}
    top.submodules.phy = phy = _phy(family, ports, rx_delay_ns, tx_delay_ns)
    top.submodules.mac = mac = _mac(top, phy)
    for prefix, end, names in (("received", mac.source, RECEIVED), ("send", mac.sink, SEND)):
        for name in names:
            inner, full_name = getattr(end, name), f"{prefix}_{name}"
            ports[full_name] = outer = Signal(len(inner), name_override=full_name)
            top.comb += outer.eq(inner) if end is mac.source or name == "ready" else inner.eq(outer)
    top.comb += [mac.source.ready.eq(1), mac.sink.last_be.eq(mac.sink.last)]
    verilog = convert(
        top,
        ios={top.cd_sys.clk, top.cd_sys.rst, *ports.values()},
        name=MODULE,
        platform=SimpleNamespace(device=""),
        special_overrides=pkgutil.resolve_name(family.cells),
    )
    undated = COMMENT.sub("", verilog.main_source)
    return f"\n// From LiteEth, under the BSD 2-Clause licence.\n{undated}"


def _phy(family: LiteEthPhy, pins: dict[str, Any], rx_delay_ns: float, tx_delay_ns: float) -> Any:
    rx_clk, rx_ctl, *rx_data = (pins[name] for name in RX_PINS)
    tx_clk, tx_ctl, *tx_data = (pins[name] for name in TX_PINS)
    wires = {"rx_ctl": rx_ctl, "rx_data": rx_data, "tx_ctl": tx_ctl, "tx_data": tx_data}
    return pkgutil.resolve_name(family.phy)(
        clock_pads=SimpleNamespace(rx=rx_clk, tx=tx_clk),
        pads=SimpleNamespace(**wires, rst_n=pins[RESET_PIN]),
        rx_delay=rx_delay_ns * 1e-9,
        tx_delay=tx_delay_ns * 1e-9,
        with_inband_status=False,
    )


def _mac(top: Any, phy: Any) -> Any:
    """With two more registers, which keep 125 MHz within reach on a full chip."""
    sink, source = Endpoint(phy.sink.description), Endpoint(phy.source.description)
    # The pins lie far from the logic.
    top.sync.eth_tx += [phy.sink.valid.eq(sink.valid), phy.sink.data.eq(sink.data)]
    # At a width of 8 bits, LiteEth checks a frame's FCS only if `last_be` is set with `last`.
    top.comb += [sink.ready.eq(1), phy.source.connect(source), source.last_be.eq(phy.source.last)]
    mac = LiteEthMACCore(
        SimpleNamespace(dw=phy.dw, sink=sink, source=source),
        dw=phy.dw,
        rx_cdc_depth=CROSSING_DEPTH,
        tx_cdc_depth=CROSSING_DEPTH,
        rx_cdc_buffered=True,
        tx_cdc_buffered=True,
    )
    # The FCS's verdict takes most of a clock. The crossing and the port come after it.
    top.submodules.checked = checked = ClockDomainsRenamer("eth_rx")(Buffer(source.description))
    mac.rx_datapath.pipeline.insert(-2, checked)
    return mac
