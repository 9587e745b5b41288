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
from xnorforge.boards.flow.synthesis import synthesize
from xnorforge.compiler.export.verilog import to_rtlil
from xnorforge.hw.families import FABRICS
from xnorforge.hw.link.format import Layout
from xnorforge.hw.link.link import Link
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.link.transport import Transport
from xnorforge.hw.link.uart import Uart
from xnorforge.hw.pipeline import delay

#: A classifier of MNIST's images, as far as the link can tell.
LAYOUT = Layout(bytes.fromhex("9c41e7b2305d"), 24, 784, 4, False, 20, 504)
SEEDS = (1, 2, 3)


class Parallel(Transport):
    """The protocol's own streams, as pins. The tests drive them with tests/link/parallel.h."""

    def __init__(self, symbols: Symbols = Symbols.BYTES) -> None:
        requests = {"request": In(8), "request_valid": In(1), "request_ready": Out(1)}
        replies = {"reply": Out(symbols.width), "reply_valid": Out(1), "reply_ready": In(1)}
        super().__init__(symbols, {**requests, **replies, "lost": In(1)}, settings={})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        requests, replies = self.line.requests, self.line.replies
        m.d.comb += [
            requests.payload.eq(self.request),
            requests.valid.eq(self.request_valid),
            self.request_ready.eq(requests.ready),
            self.line.lost.eq(self.lost),
            self.reply.eq(replies.payload),
            self.reply_valid.eq(replies.valid),
            replies.ready.eq(self.reply_ready),
        ]
        return m


class Registered(wiring.Component):
    """A register at each port, so that the paths to and from a transport are timed too."""

    def __init__(self, inner: wiring.Component) -> None:
        self.inner = inner
        super().__init__(inner.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.inner = self.inner
        for name, member in self.signature.members.items():
            outer, inner = getattr(self, name), getattr(self.inner, name)
            source, sink = (outer, inner) if member.flow == In else (inner, outer)
            m.d.comb += sink.eq(delay(m, source))
        return m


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
    boards = BOARDS["icebreaker"], BOARDS["ulx3s-25f"]
    kinds = {"UART": Uart, "a byte a clock": Parallel}
    cases = [
        (name, board, _rtlil(kind(), board)) for name, kind in kinds.items() for board in boards
    ]
    yield from side_by_side(_measure, cases)


def _rtlil(transport: Transport, board: Board) -> str:
    link = Link(transport, StandIn(LAYOUT), LAYOUT, FABRICS[board.chip.family])
    return to_rtlil(Registered(link))


def _measure(name: str, board: Board, top: str) -> dict[str, Any]:
    netlist = synthesize({"top.il": top}, board.device)
    runs = (place_and_route(netlist, board.chip, seed) for seed in SEEDS)
    best = max(runs, key=lambda routed: routed.fmax_mhz)
    return {"link": name, "chip": board.part, "cells": best.luts, "MHz": round(best.fmax_mhz)}
