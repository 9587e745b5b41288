"""The link alone: its cells and its clock, around a core that is next to nothing."""

from collections.abc import Iterator
from functools import reduce
from operator import xor
from typing import Any

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from bench.pool import side_by_side
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.catalog.board import Board
from xnorforge.boards.flow.routing import place_and_route
from xnorforge.boards.flow.shell import pin_constraints, top_sources
from xnorforge.boards.flow.synthesis import Netlist, synthesize
from xnorforge.boards.transports import Transport
from xnorforge.boards.transports.ethernet import Ethernet
from xnorforge.boards.transports.spi import Spi
from xnorforge.boards.transports.uart import Uart
from xnorforge.hw.families import FABRICS
from xnorforge.hw.link.format import Layout
from xnorforge.hw.link.link import Link
from xnorforge.hw.pipeline import delay

#: A classifier of MNIST's images, as far as the link can tell.
LAYOUT = Layout(bytes.fromhex("9c41e7b2305d"), 24, 784, 4, False, 20, 504)
SEEDS = (1, 2, 3)
#: From a block that is kept for documentation. Nothing is ever sent to it.
UNUSED_IP = "192.0.2.7"
ECP5_SPI_PINS = "cs=F3,mosi=F1,miso=G3,sck=G2"


class StandIn(wiring.Component):
    """Uses all of a core's ports, and like a core drives its outputs from registers."""

    def __init__(self, layout: Layout) -> None:
        i, o = (stream.Signature(width) for width in (layout.input_width, layout.output_width))
        super().__init__({"i": In(i), "o": Out(o)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat, width = self.i.payload, len(self.o.payload)
        folded = reduce(xor, (beat[low : low + width] for low in range(0, len(beat), width)))
        m.d.sync += self.i.ready.eq(self.o.ready), self.o.valid.eq(self.i.valid)
        m.d.comb += self.o.payload.eq(delay(m, folded))
        return m


def link_rows() -> Iterator[dict[str, Any]]:
    ice40, ecp5 = BOARDS["icebreaker"], BOARDS["colorlight-5a-75b"]
    links = Uart(), Spi(ECP5_SPI_PINS), Ethernet(UNUSED_IP)
    cases = [*((ice40, link) for link in (Uart(), Spi())), *((ecp5, link) for link in links)]
    yield from side_by_side(_measure, [(*case, _netlist(*case)) for case in cases])


def _netlist(board: Board, transport: Transport) -> Netlist:
    fabric = FABRICS[board.chip.family]
    link = Link(transport.gateware(fabric), StandIn(LAYOUT), LAYOUT, fabric)
    return synthesize(top_sources(link, board, transport), board.device)


def _measure(board: Board, transport: Transport, netlist: Netlist) -> dict[str, Any]:
    pins = pin_constraints(board, transport)
    runs = (place_and_route(netlist, board.chip, seed, pins) for seed in SEEDS)
    best = max(runs, key=lambda routed: routed.fmax_mhz)
    return {
        "link": transport.title,
        "chip": board.part,
        "cells": best.luts,
        "block RAMs": best.brams,
        "MHz": round(best.fmax_mhz),
        "MHz on its own clock": round(min(best.pin_clocks_mhz.values(), default=0)) or "",
    }
