"""A UART with eight data bits, no parity and one stop bit. It needs no reset."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.link.symbols import FEWEST_CLOCKS_PER_BIT, Symbols
from xnorforge.hw.link.transport import Transport
from xnorforge.hw.pipeline import delay

BITS_PER_BYTE = 10  # with the start and stop bits
#: Bits in the phase accumulator: enough for 115,200 baud within 2% at the fastest chip's clock.
PHASE_BITS = 16
STEP_BITS = ((1 << PHASE_BITS) // FEWEST_CLOCKS_PER_BIT).bit_length()
#: The part that restarts with each byte. The rest moves a sampling point by 1/32 of a bit at most.
COARSE_BITS = 5
FINE_BITS = PHASE_BITS - COARSE_BITS


class BitClock(wiring.Component):
    """Each tick comes `step / 2**PHASE_BITS` times a clock.

    `rx_tick` starts half a bit after `receiving` rises. Only the top of the accumulator needs to
    restart for that, so both directions share the rest, and no carry chain is long.
    """

    def __init__(self) -> None:
        ticks = {"rx_tick": Out(1), "tx_tick": Out(1)}
        super().__init__({"step": In(STEP_BITS), "receiving": In(1), **ticks})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A top bit that toggles is quicker than a carry out of the chain.
        fine = Signal(FINE_BITS + 1, reset_less=True)
        m.d.sync += fine.eq(fine + self.step[:FINE_BITS])
        carry = delay(m, fine[-1] ^ delay(m, fine[-1]), name="carry")

        rx_phase = Signal(COARSE_BITS + 1, reset_less=True)
        tx_phase = Signal(COARSE_BITS + 1, reset_less=True)
        for phase, tick in ((rx_phase, self.rx_tick), (tx_phase, self.tx_tick)):
            m.d.sync += phase.eq(phase[:-1] + self.step[FINE_BITS:] + carry)
            m.d.comb += tick.eq(phase[-1])
        with m.If(~self.receiving):
            m.d.sync += rx_phase.eq(1 << (COARSE_BITS - 1))
        return m


class Receiver(wiring.Component):
    """`byte` holds for four clocks from the `done` strobe.

    The stop bit is not checked: a bad byte shows in the CRC.
    """

    def __init__(self) -> None:
        outputs = {"receiving": Out(1), "byte": Out(8), "done": Out(1)}
        super().__init__({"rx": In(1), "tick": In(1), **outputs})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Two stages settle the pin. Two more make up for the bit clock's late start.
        line = Signal(4, reset_less=True)
        m.d.sync += line.eq(Cat(self.rx, line))

        # The 1 that leads the bits in reaches the far end just before the last one comes.
        bits = Signal(9, reset_less=True)
        receiving, done = Signal(reset_less=True), Signal(reset_less=True)
        starting = Signal(reset_less=True)
        falls = line[2] & ~line[1]
        m.d.sync += [
            starting.eq(falls & ~receiving),
            receiving.eq(Mux(receiving, ~(self.tick & bits[0]), falls)),
            done.eq(self.tick & bits[0]),
        ]
        with m.If(starting | self.tick):
            m.d.sync += bits.eq(Mux(starting, 1 << 8, Cat(bits[1:], line[3])))
        m.d.comb += self.receiving.eq(receiving), self.byte.eq(bits[1:]), self.done.eq(done)
        return m


class Transmitter(wiring.Component):
    """Sends the bits of `i` between start and stop bits, so it needs no register for a byte."""

    def __init__(self) -> None:
        inputs = {"i": In(stream.Signature(1)), "ends_byte": In(1), "tick": In(1)}
        super().__init__({**inputs, "tx": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        in_byte, stopping = Signal(reset_less=True), Signal(reset_less=True)
        tx = Signal(init=1, reset_less=True)
        # A reset withdraws `valid`, and the idle line completes the byte.
        goes_on = self.i.valid & Mux(in_byte, ~self.ends_byte, ~stopping)
        with m.If(delay(m, self.tick, name="tick")):
            m.d.sync += [
                tx.eq(Mux(in_byte, self.i.payload, ~goes_on)),
                in_byte.eq(goes_on),
                stopping.eq(in_byte),
            ]
        m.d.comb += self.tx.eq(tx), self.i.ready.eq(delay(m, self.tick & in_byte, name="ready"))
        return m


class Uart(Transport):
    """`baud_step` is the baud rate over the clock, in units of `2**-PHASE_BITS`."""

    def __init__(self) -> None:
        pins = {"rx": In(1, init=1), "tx": Out(1)}
        super().__init__(Symbols.BITS, pins, settings={"baud_step": In(STEP_BITS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.bit_clock = bit_clock = BitClock()
        m.submodules.receiver = receiver = Receiver()
        m.submodules.transmitter = transmitter = Transmitter()
        wiring.connect(m, wiring.flipped(self.line.replies), transmitter.i)
        m.d.comb += [
            bit_clock.step.eq(self.baud_step),
            bit_clock.receiving.eq(receiver.receiving),
            receiver.rx.eq(self.rx),
            receiver.tick.eq(bit_clock.rx_tick),
            self.line.requests.payload.eq(receiver.byte),
            self.line.requests.valid.eq(receiver.done),
            transmitter.tick.eq(bit_clock.tx_tick),
            transmitter.ends_byte.eq(self.line.ends_byte),
            self.tx.eq(transmitter.tx),
        ]
        return m
