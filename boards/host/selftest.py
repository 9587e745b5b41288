"""What the on-chip self-test should report, and the verdict on what it did."""

from dataclasses import dataclass

import numpy as np

from xnorforge.boards.host.frames import Report, Request
from xnorforge.boards.host.pacing import Pace
from xnorforge.compiler.ports import Bytes, Ports
from xnorforge.hw.link.format import (
    CHECKSUM,
    CYCLE_COUNTER,
    GENERATOR_TAPS,
    Layout,
    Mode,
    Status,
    whole_bytes,
)
from xnorforge.hw.link.signature import advance
from xnorforge.model import golden
from xnorforge.model.network import Integers

#: A core that takes this many times the predicted clocks is still measured.
TIME_ALLOWED = 1.25


@dataclass(frozen=True)
class SelfTest:
    """`checksum` covers all `samples`, and `cycles` the last `timed_samples`.

    Both are None if the core had not given that many answers when its time was up.
    """

    samples: int
    checksum: int | None
    expected_checksum: int
    timed_samples: int
    cycles: int | None
    expected_cycles: int
    clock_hz: float

    @property
    def passed(self) -> bool:
        return (self.checksum, self.cycles) == (self.expected_checksum, self.expected_cycles)

    @property
    def inferences_per_second(self) -> float | None:
        return self.clock_hz * self.timed_samples / self.cycles if self.cycles else None


def seed_bits(layout: Layout) -> Bytes:
    count = 8 * whole_bytes(layout.generator_bits)
    return np.random.RandomState(1).randint(2, size=count).astype(np.uint8)


def clocks_allowed(pace: Pace) -> int:
    answers = pace.layout.warm_up_answers + pace.layout.timed_answers
    return int(TIME_ALLOWED * answers * pace.deployment.cycles_per_inference) + pace.drain_clocks


def request(pace: Pace) -> Request:
    seed = np.packbits(seed_bits(pace.layout), bitorder="little").tobytes()
    return Request(Mode.SELF_TEST, last_waits=pace.pause(clocks_allowed(pace)), seed=seed)


def generated_codes(layout: Layout, ports: Ports) -> golden.Codes:
    """The samples that the board makes. Each beat is the last one, shifted up by a new bit."""
    samples = layout.warm_up_answers + layout.timed_answers
    seed, (near, far) = seed_bits(layout), GENERATOR_TAPS
    bits = np.concatenate([seed, np.zeros(samples * ports.beats + near, np.uint8)])
    for at in range(len(seed), len(bits) - near, near):
        bits[at : at + near] = bits[at - near : at] ^ bits[at - far : at - far + near]

    windows = np.lib.stride_tricks.sliding_window_view(bits, ports.input_width)
    beats = windows[len(seed) - ports.input_width :][: samples * ports.beats, ::-1]
    return ports.codes_in(beats)


def checksum(answers: Integers, ports: Ports) -> int:
    width = CHECKSUM.bit_length()
    bits = (answers[:, :, None] >> np.arange(ports.field_width) & 1).reshape(len(answers), -1)
    bits = np.pad(bits, ((0, 0), (0, -ports.output_width % width)))
    words = bits.reshape(len(answers), -1, width).sum(axis=1) % 2 @ (1 << np.arange(width))
    state = (1 << width) - 1
    for word in words.tolist():
        state = advance(state ^ word, CHECKSUM)
    return state


def counted_cycles(counter: int, most: int, expected: int = 0) -> int | None:
    """The number of steps that bring the cycle counter from all ones to this state.

    A very slow core takes it round, and then the number is the one nearest to `expected`.
    """
    state = period = (1 << CYCLE_COUNTER.bit_length()) - 1
    for cycles in range(min(most, period) + 1):
        if state == counter:
            return cycles + period * max(0, round((expected - cycles) / period))
        state = advance(state, CYCLE_COUNTER)
    return None


def judge(report: Report, pace: Pace, clock_hz: float) -> SelfTest:
    network, ports = pace.deployment.network, pace.deployment.ports
    layout, finished = pace.layout, report.has(Status.TEST_FINISHED)
    answers = pace.deployment.feed.evaluate(network, generated_codes(layout, ports))
    expected = layout.timed_answers * pace.deployment.cycles_per_inference
    cycles = counted_cycles(report.cycles, 2 * clocks_allowed(pace), expected) if finished else None
    return SelfTest(
        samples=len(answers),
        checksum=report.checksum if finished else None,
        expected_checksum=checksum(answers, ports),
        timed_samples=layout.timed_answers,
        cycles=cycles,
        expected_cycles=expected,
        clock_hz=clock_hz,
    )
