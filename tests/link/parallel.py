"""The smallest transport there can be."""

from amaranth import Module
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.link.transport import Transport


class Parallel(Transport):
    """The protocol's own streams, as pins. parallel.h drives them."""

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
