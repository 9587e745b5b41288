"""Dealing samples to the lanes, and starting frames."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from xnorforge.hw.beats import receive
from xnorforge.hw.engine.shape import EngineShape
from xnorforge.hw.pipeline import delay, delay_flag, wrapping_counter


class Intake(wiring.Component):
    """Samples go to the lanes in turn, each into the buffer that its lane is not reading.

    A frame starts as soon as the last has ended and any sample is waiting or under way, so a lone
    sample never waits for company. Lanes with a sample then swap buffers. Numbers of samples are
    thermometer codes: `due` is the number whose answers come from this frame.

    A sample takes `beats + 1` clocks, and `pause` refuses a beat in the next clock.
    """

    def __init__(self, shape: EngineShape) -> None:
        self.shape = shape
        array = shape.datapath.array
        super().__init__(
            {
                "i": In(stream.Signature(array.simd)),
                "pause": In(1),
                "taken": Out(1),
                "data": Out(array.simd),
                "word": Out(range(shape.beats)),
                "writes": Out(array.lanes),
                "buffers": Out(array.lanes),
                "start": Out(1),
                "running": Out(1),
                "step": Out(range(shape.program.frame)),
                "due": Out(array.lanes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, lanes = self.shape, len(self.buffers)
        beat = receive(m, self.i, shape.inputs, shape.planes, shape.by_words)
        taken = delay_flag(m, beat.accepted & beat.last, name="taken")
        lane = Signal(lanes, init=1)
        waiting, loaded = Signal(lanes), Signal(lanes)
        m.d.comb += [
            self.taken.eq(taken),
            self.data.eq(beat.data),
            self.word.eq(delay(m, beat.number)),
            self.writes.eq(Mux(delay_flag(m, beat.accepted), lane, 0)),
        ]
        with m.If(taken):
            m.d.sync += lane.eq(lane.rotate_left(1))
        still_loaded = Mux(self.start, 0, loaded)
        m.d.sync += [
            waiting.eq(Mux(self.start, 0, waiting) | Mux(taken, lane, 0)),
            loaded.eq(Mux(taken, Cat(Const(1, 1), still_loaded), still_loaded)),
            self.buffers.eq(self.buffers ^ Mux(self.start, waiting, 0)),
        ]

        filling_up = taken & Cat(Const(1, 1), loaded)[lanes - 1]
        busy = self.pause | loaded[-1] | filling_up
        m.d.sync += self.i.ready.eq(~busy & ~(beat.accepted & beat.last))
        self.run_frames(m, loaded)
        return m

    def run_frames(self, m: Module, loaded: Value) -> None:
        program = self.shape.program
        batches = [*(Signal.like(loaded, name="batch") for _ in range(program.lag)), self.due]
        with m.If(self.start):
            for earlier, later in zip([loaded, *batches], batches, strict=False):
                m.d.sync += later.eq(earlier)
        work = Cat(batch[0] for batch in [loaded, *batches[:-1]]).any()

        step, at_end = wrapping_counter(m, program.frame, self.running, "step")
        near_end = delay_flag(m, step == program.frame - 3)
        m.d.comb += self.step.eq(step)
        m.d.sync += [
            self.start.eq(work & ~self.start & (near_end | at_end | ~self.running)),
            self.running.eq(self.start | (self.running & ~at_end)),
        ]
