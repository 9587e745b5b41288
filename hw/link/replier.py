"""Everything that the board sends: answers as they come, and reports between them."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.format import VERSION, Layout
from xnorforge.hw.link.logic import next_count, reaches, reset_to
from xnorforge.hw.link.signature import SignatureRegister
from xnorforge.hw.link.symbols import Symbols
from xnorforge.hw.pipeline import named

#: A LUT is a table with this many address bits.
LUT_INPUTS = 4


class Replier(wiring.Component):
    """Sends a report for each `report` strobe, as soon as the answer under way is out.

    The report's middle comes from outside, a symbol for each shift strobe: `results` holds the
    request's CRC and the self-test's figures, and `weights` the CRC of the weights. Those must not
    change while it is `busy`. `answer` is what `i` carried in the last clock in which it was ready.
    """

    def __init__(self, layout: Layout, symbols: Symbols) -> None:
        self.layout, self.symbols = layout, symbols
        super().__init__(
            {
                "i": In(stream.Signature(layout.output_width)),
                "answer": Out(layout.output_width),
                "o": Out(stream.Signature(symbols.width)),
                "ends_byte": Out(1),
                **({} if symbols.are_bits else {"ends_report": Out(1)}),
                "clear": In(1),
                "report": In(1),
                "busy": Out(1),
                "overrun": In(1),
                "test_finished": In(1),
                "results": In(symbols.width),
                "shift_results": Out(1),
                "weights": In(symbols.width),
                "shift_weights": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, symbols, o = self.layout, self.symbols, self.o
        empty, reporting, report_due = Signal(reset_less=True), Signal(), Signal()
        active = ~empty | reporting
        if symbols.are_bits:
            moves = sent = taken = o.ready
        else:
            moves = named(m, o.ready | ~o.valid, "moves")
            sent, taken = moves & active, o.ready & o.valid
        position, byte, ends = self.count(m, sent, reporting)

        answered = ends & ~reporting
        m.d.comb += self.i.ready.eq(empty if symbols.are_bits else empty | answered)
        m.d.sync += [
            empty.eq(Mux(self.i.ready, ~self.i.valid, answered)),
            report_due.eq(self.report | (report_due & ~reporting)),
            reporting.eq(Mux(reporting, ~ends, report_due & self.i.ready)),
        ]
        reset_to(m, empty, 1)

        def sending(first: str, last: str) -> Value:
            places = range(layout.report_fields[first].start, layout.report_fields[last].stop)
            within = byte[: (layout.report_bytes - 1).bit_length()].matches(*places)
            return symbols.registered(m, reporting & within, moves, first) if places else Const(0)

        in_results = sending("request_crc", "cycles")
        in_weights = sending("weights_crc", "weights_crc")
        answer = Mux(reporting, 0, self.hold_answer(m, sent & ~reporting))
        header = self.header(m, Cat(position, byte), ends & reporting)
        symbol = (
            symbols.kept(m, answer, moves)
            | Mux(sending("status", "identity"), symbols.registered(m, header, moves, "header"), 0)
            | Mux(in_results, self.results, 0)
            | Mux(in_weights, self.weights, 0)
        )
        # The CRC comes in last, as it covers the symbol just before it.
        in_crc = symbols.kept(m, sending("reply_crc", "reply_crc"), moves)
        m.submodules.crc = crc = SignatureRegister.crc(symbols)
        symbol = symbols.kept(m, symbol, moves) | Mux(in_crc, crc.out, 0)
        m.d.comb += [
            o.valid.eq(symbols.registered(m, symbols.kept(m, active, moves), moves, "valid")),
            o.payload.eq(symbols.settled(m, symbol, "symbol")),
            crc.data.eq(o.payload),
            crc.absorb.eq(taken),
            crc.shift.eq(taken & in_crc),
            crc.clear.eq(self.clear),
            self.shift_results.eq(moves & in_results),
            self.shift_weights.eq(moves & in_weights),
            self.busy.eq(report_due | reporting),
        ]
        if not symbols.are_bits:
            is_last = symbols.kept(m, ends & reporting, moves)
            m.d.comb += self.ends_report.eq(symbols.kept(m, is_last, moves))
        return m

    def count(self, m: Module, sent: Value, reporting: Value) -> tuple[Value, Value, Value]:
        """A symbol's place in its byte, the byte's in its message, and a strobe at the end."""
        layout, symbols = self.layout, self.symbols
        position = Signal(range(8 // symbols.width))
        with m.If(sent):
            m.d.sync += position.eq(next_count(position))
        m.d.comb += self.ends_byte.eq(symbols.settled(m, position.all(), "ends_byte"))
        byte_sent = symbols.settled(m, sent & self.ends_byte, "byte_sent")

        byte = Signal(range(max(layout.answer_bytes, layout.report_bytes)))
        at_ends = (reaches(byte, size - 1) for size in (layout.report_bytes, layout.answer_bytes))
        on_last = symbols.settled(m, Mux(reporting, *at_ends), "on_last")
        with m.If(byte_sent):
            m.d.sync += byte.eq(next_count(byte, on_last))
        return position, byte, symbols.settled(m, byte_sent & on_last, "ends")

    def hold_answer(self, m: Module, shift: Value) -> Value:
        """The next symbol of the answer, which follows the 0 that tells it from a report."""
        width, ready = self.symbols.width, self.i.ready
        held = Signal(1 + self.layout.output_width, reset_less=True)
        with m.If(ready | shift):
            m.d.sync += held.eq(Mux(ready, self.i.payload << 1, held >> width))
        m.d.comb += self.answer.eq(held[1:])
        return held[:width]

    def header(self, m: Module, place: Value, reported: Value) -> Value:
        """Symbol number `place` of the status and the identity. For bits it is a clock late."""
        has_reported, overrun = Signal(), Signal()
        m.d.sync += has_reported.eq(has_reported | reported), overrun.eq(overrun | self.overrun)
        status = Cat(1, ~has_reported, overrun, self.test_finished, Const(VERSION, 4))
        bits = Cat(status, *(Const(byte, 8) for byte in self.layout.identity))
        width = self.symbols.width
        place = place[: (len(bits) // width - 1).bit_length()]
        row_bits = width << LUT_INPUTS
        rows = Cat(
            bits[low : low + row_bits].word_select(place[:LUT_INPUTS], width)
            for low in range(0, len(bits), row_bits)
        )
        return self.symbols.settled(m, rows, "rows").word_select(place[LUT_INPUTS:], width)
