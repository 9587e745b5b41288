"""Small instances of the gateware, each with free inputs and with what must hold of it."""

from dataclasses import replace

from amaranth import Cat, Module, Signal
from amaranth.hdl import Assert, Assume, Cover
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from bench.designs import random_network
from tests.formal.checker import anything, check_stream
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine
from xnorforge.hw.axi.wrapper import AxiShape, AxiWrapper
from xnorforge.hw.core import Core, Section, WholeSample
from xnorforge.hw.engine.intake import Intake
from xnorforge.hw.engine.results import send_in_order
from xnorforge.hw.fabric import Fabric
from xnorforge.hw.gearbox import Gearbox, Gears
from xnorforge.hw.pairs import count_matches, count_unequal, pair_bit, pair_sides
from xnorforge.hw.pipeline import delay, delay_flag, wrapping_counter
from xnorforge.hw.popcount import Trees, tree_shape
from xnorforge.hw.queue import AnswerQueue
from xnorforge.hw.tile import LOGIC


def drive(m, i, o=None):
    """Any traffic at all. Gives the clocks in which a beat enters."""
    m.d.comb += i.payload.eq(anything(m, len(i.payload))), i.valid.eq(anything(m))
    if o is not None:
        m.d.comb += o.ready.eq(anything(m))
    return i.valid & i.ready


def queue():
    """The queue and its credits, behind a pipeline that cannot stall."""
    m = Module()
    m.submodules.core = core = Core([Section([WholeSample(1, 1)], 1, AnswerQueue(1, 4, LOGIC))])
    entering, o = drive(m, core.i, core.o), core.o
    limits = {"capacity": 4, "fills": 4, "patience": 2}
    m.submodules += check_stream(entering, core.i.payload, o.valid, o.ready, o.payload, **limits)
    return m


def engine(lag=0):
    """The engine's intake and its sending of answers, for two lanes and samples of two beats.

    Between them stands a model of the datapath, which answers with a sample's first bit after
    `lag` frames. The queue and the stores may pause the input at any time.
    """
    design = compile_network(
        random_network((4, 1), "bits"), Plan("up5k", (Engine(simd=2, lanes=2),))
    )
    shape = design.outline.stages[0].shape
    jobs = tuple(shape.program.jobs[0]._replace(start=lag - n) for n in range(lag + 1))
    shape = replace(shape, program=replace(shape.program, jobs=jobs, frame=5))
    m = Module()
    m.submodules.intake = intake = Intake(shape)
    o = stream.Signature(1, always_ready=True).create()
    reading, answers = intake.running & (intake.step == 0), []
    for buffer, write in zip(intake.buffers, intake.writes, strict=True):
        memory, results = Signal(2), Signal(lag + 1)
        with m.If(write & (intake.word == 0)):
            m.d.sync += memory.bit_select(~buffer, 1).eq(intake.data[0])
        with m.If(reading):
            m.d.sync += results.eq(Cat(memory.bit_select(buffer, 1), results))
        answers.append(results[-1])
    send_in_order(m, shape.datapath, answers, reading, intake.due, o)

    m.d.comb += intake.pause.eq(anything(m))
    moved, second, first_bit = drive(m, intake.i), Signal(), Signal()
    with m.If(moved):
        m.d.sync += second.eq(~second), first_bit.eq(intake.i.payload[0])
    limits = {"capacity": 4 + 2 * lag, "fills": 2, "patience": 5 + (lag + 1) * shape.program.frame}
    m.submodules += check_stream(moved & second, first_bit, o.valid, o.ready, o.payload, **limits)
    return m


def gearboxes():
    """Records of 6 bits, from words of 2 to words of 5 and back, are the words that went in."""
    m = Module()
    m.submodules.up = up = Gearbox(Gears(6, 2, 5))
    m.submodules.down = down = Gearbox(Gears(6, 5, 2))
    wiring.connect(m, up.o, down.i)
    entering, o = drive(m, up.i, down.o), down.o
    # Words rightly wait for the rest of their record.
    m.d.comb += Assume(up.i.valid | (wrapping_counter(m, 3, entering, "word")[0] == 0))
    limits = {"capacity": 4, "fills": 4, "patience": 4}
    m.submodules += check_stream(entering, up.i.payload, o.valid, o.ready, o.payload, **limits)
    return m


class Echo(wiring.Component):
    """A core that answers with bit 0 of each of a sample's three beats, and holds two answers."""

    def __init__(self):
        super().__init__({"i": In(stream.Signature(16)), "o": Out(stream.Signature(3))})

    def elaborate(self, platform):
        m = Module()
        bits, whole = Signal(3), Signal()
        moved = self.i.valid & self.i.ready
        _, last = wrapping_counter(m, 3, moved, "beat")
        m.d.comb += self.i.ready.eq(~whole)
        with m.If(~self.o.valid | self.o.ready):
            m.d.sync += self.o.valid.eq(whole), self.o.payload.eq(bits), whole.eq(0)
        with m.If(moved):
            m.d.sync += bits.eq(Cat(bits[1:], self.i.payload[0])), whole.eq(last)
        return m


def wrapper():
    """Packets of any length: each gets one answer, from its own first beats, and its verdict."""
    m = Module()
    shape = AxiShape(Gears(40, 16, 16), 1, Gears(3, 3, 8), in_core=2)
    m.submodules.axi = axi = AxiWrapper(Echo(), shape)
    for port in (axi.s_axis_tdata, axi.s_axis_tkeep, axi.s_axis_tlast, axi.s_axis_tvalid):
        m.d.comb += port.eq(anything(m, len(port)))
    m.d.comb += axi.m_axis_tready.eq(anything(m)), Assert(axi.m_axis_tlast)

    count, bits, holes = Signal(2), Signal(3), Signal()
    moved, last, keep = axi.s_axis_tvalid & axi.s_axis_tready, axi.s_axis_tlast, axi.s_axis_tkeep
    bits_now = (bits | axi.s_axis_tdata[0] << count)[:3]
    holes_now = holes | ~keep[0] | (~keep[1] & (count < 2))
    with m.If(moved & last):
        m.d.sync += count.eq(0), bits.eq(0), holes.eq(0)
    with m.Elif(moved & (count < 3)):
        m.d.sync += count.eq(count + 1), bits.eq(bits_now), holes.eq(holes_now)
    m.submodules += check_stream(
        moved & ((count == 2) | ((count < 2) & last)),
        Cat(bits_now, holes_now | (count < 2), ~last),
        axi.m_axis_tvalid,
        axi.m_axis_tready,
        Cat(axi.m_axis_tdata[:3], axi.m_axis_tuser),
        capacity=2,
        fills=2,
        patience=4,
    )
    return m


def popcount(pairs, rank_budget):
    """The tree gives the matches, plus the number of pairs of weights that differ."""
    m = Module()
    x, w = anything(m, 2 * pairs), anything(m, 2 * pairs)
    trees = Trees(m, Fabric(), tree_shape(pairs, rank_budget))
    bits = delay(m, pair_bit(*pair_sides(m, x), *pair_sides(m, w)))
    count = count_matches(trees, list(bits), count_unequal(trees, *pair_sides(m, x)))
    latency = 1 + trees.shape.latency
    wanted = delay(m, (sum(~(x ^ w)) + sum(w[0::2] ^ w[1::2]))[:6], latency)
    with m.If(delay_flag(m, 1, latency)):
        m.d.comb += Assert(count == wanted), Cover(count == 3 * pairs)
    return m
