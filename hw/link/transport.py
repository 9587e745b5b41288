"""What the protocol asks of a transport, such as a UART."""

from collections.abc import Mapping

from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.symbols import Symbols


def line_signature(symbols: Symbols) -> wiring.Signature:
    """A transport's side of the protocol: bytes of `requests` in, symbols of `replies` out.

    With `Symbols.BYTES` both are ordinary streams, and either may move in every clock. The
    transport must go on taking replies while requests are held back, and a reset command withdraws
    a reply. `ends_report` marks a report's last byte, and `resetting` lasts while that command
    holds. A transport that cannot hold its host back strobes `lost` when it drops something.

    With `Symbols.BITS` the protocol is smaller, and relies on the line's being slow. Times are in
    units of `FEWEST_CLOCKS_PER_BIT`. Requests come at least 8 units apart and are never held back:
    `valid` is a strobe, and the byte stays for two more clocks. Replies go from bit 0 up, and
    `ends_byte` marks bit 7. `ready` is a strobe that takes a bit, a unit or more after the last
    such strobe and after `valid` rose.
    """
    return wiring.Signature(
        {
            "requests": Out(stream.Signature(8)),
            "lost": Out(1),
            "replies": In(stream.Signature(symbols.width)),
            "ends_byte": In(1),
            **({} if symbols.are_bits else {"ends_report": In(1), "resetting": In(1)}),
        }
    )


class Transport(wiring.Component):
    """Has the protocol on `line`, and the world on its `pins`.

    `settings` are inputs that depend on the clock, and so become constants only after routing.
    """

    def __init__(
        self,
        symbols: Symbols,
        pins: Mapping[str, wiring.Member],
        settings: Mapping[str, wiring.Member],
    ) -> None:
        self.symbols, self.pins, self.settings = symbols, pins, settings
        super().__init__({"line": Out(line_signature(symbols)), **pins, **settings})
