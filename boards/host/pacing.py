"""Flow control: the waits that keep samples from coming faster than the board takes them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from xnorforge.boards.deployment import Deployment
from xnorforge.boards.host.frames import RATE_MARGIN, WAIT, Request
from xnorforge.boards.host.packed import PackedSamples
from xnorforge.boards.host.payloads import sample_bytes
from xnorforge.compiler.ports import PixelPorts
from xnorforge.hw.link.format import Layout, Mode
from xnorforge.hw.loader import LOAD_CLOCKS

#: A frame is this many times as long as its overhead, which is mostly the wait for its report.
FRAME_PER_REPLY_BYTE = 96
#: The narrowest beat of a folded core has two bits.
MOST_BEATS_PER_BYTE = 4
#: With flow control, waits get past this many samples that the core has not taken yet.
SAMPLES_IN_PROTOCOL = 2
#: The share of a line's buffer that is free for samples to wait in. A datagram takes the rest.
SPARE_BUFFER = 0.25
#: The clocks for which a sample and its answer are in the protocol, if nothing holds them.
PROTOCOL_CLOCKS = 16


@dataclass(frozen=True)
class Pace:
    """Times are in bytes on the line. `slack` is a number of waits after every byte of a sample.

    The other fields are a `Line`'s.
    """

    deployment: Deployment
    clocks_per_byte: float
    has_flow_control: bool
    buffer_bytes: int = 0
    shortest_frame_bytes: int = 0
    slack: int = 0

    @property
    def layout(self) -> Layout:
        return self.deployment.layout

    @property
    def is_even(self) -> bool:
        """A core holds only a few rows of an image, but takes pixels that come at its own pace."""
        return isinstance(self.deployment.ports, PixelPorts)

    @property
    def frame_bytes(self) -> int:
        reply_bytes = self.layout.report_bytes + self.layout.answer_bytes
        return max(FRAME_PER_REPLY_BYTE * reply_bytes, self.shortest_frame_bytes)

    @property
    def batch_clocks(self) -> int:
        return self.deployment.batch * self.deployment.cycles_per_inference

    @property
    def drain_clocks(self) -> int:
        """The longest that a sample stays in the core: it may wait for a batch to end."""
        return self.deployment.latency_cycles + 2 * self.batch_clocks

    def waits(self, clocks: float) -> int:
        return math.ceil(clocks / self.clocks_per_byte / len(WAIT))

    def pause(self, clocks: float) -> int:
        """The waits that hold the next command back this long, even if a buffer lets them rush."""
        return self.waits(clocks) + self.buffer_bytes // len(WAIT)

    @property
    def waits_for_beats(self) -> int:
        """Among a sample's bytes, for a line that brings narrow beats faster than one a clock."""
        if self.has_flow_control or self.is_even:
            return 0
        ports = self.deployment.ports
        return max(0, self.waits(ports.beats - sample_bytes(ports) * self.clocks_per_byte))

    @property
    def waits_per_sample(self) -> float:
        """Those for the core's work and for the answer, beyond the `waits_for_beats`."""
        deployment = self.deployment
        size = sample_bytes(deployment.ports) + len(WAIT) * self.waits_for_beats
        sample_clocks = size * self.clocks_per_byte
        # The core refuses input while a whole batch waits its turn. That wait must be over before
        # the next sample begins, unless each sample finds the core idle or a buffer can hold it.
        staggered = deployment.cycles_per_inference + sample_clocks / deployment.batch
        idle = math.ceil(deployment.latency_cycles / self.batch_clocks) * self.batch_clocks
        may_wait = self.batch_clocks <= self.buffer_bytes * SPARE_BUFFER * self.clocks_per_byte
        on_average = deployment.cycles_per_inference * RATE_MARGIN
        needed = on_average if self.is_even or may_wait else min(staggered, idle)
        for_core = 0 if self.has_flow_control else self.waits(needed - sample_clocks)
        for_answer = (self.layout.answer_bytes * RATE_MARGIN - size) / len(WAIT)
        return max(0, for_core, for_answer)

    @property
    def gaps_per_sample(self) -> int:
        """The places that share a sample's waits."""
        return sample_bytes(self.deployment.ports) if self.is_even else 1

    @property
    def drain_waits(self) -> int:
        """Enough for the last sample's answer to come out."""
        queued = (self.deployment.batch + 2) * self.layout.answer_bytes * self.clocks_per_byte
        if self.has_flow_control:
            queued += SAMPLES_IN_PROTOCOL * self.batch_clocks + PROTOCOL_CLOCKS
        return self.pause(self.drain_clocks + queued) * (1 + self.slack)

    @property
    def most_slack(self) -> int:
        """With this, every beat has all the time that a working core can need."""
        return self.waits(MOST_BEATS_PER_BYTE * self.drain_clocks / self.gaps_per_sample)

    def slower(self) -> "Pace | None":
        return replace(self, slack=2 * self.slack + 1) if self.slack < self.most_slack else None

    def loading(self, image: bytes) -> Iterator[Request]:
        """Frames for the weights."""
        waits = (
            0 if self.has_flow_control else max(0, self.waits(LOAD_CLOCKS - self.clocks_per_byte))
        )
        size = math.ceil(self.frame_bytes / (1 + len(WAIT) * waits))
        for start in range(0, len(image), size):
            yield Request(Mode.WEIGHTS, image[start : start + size], waits)

    def requests(self, samples: PackedSamples, first: int = 0) -> Iterator[Request]:
        """Frames for the samples from `first` on. The last one lasts until every answer is out."""
        size, gap = sample_bytes(self.deployment.ports), self.waits_per_sample
        within = self.waits_for_beats + size * self.slack
        line_bytes = size + len(WAIT) * (gap + within)
        count = min(math.ceil(self.frame_bytes / line_bytes), max(1, len(samples)))
        waits = _spread(within, count, size)
        waits[:, -self.gaps_per_sample :] += _spread(gap, count, self.gaps_per_sample)

        for start in range(first, len(samples), count):
            rows = samples.rows(start, start + count)
            last_waits = self.drain_waits if start + count >= len(samples) else 0
            spacing = waits[: len(rows)].ravel() if gap or within else 0
            yield Request(Mode.SAMPLES, rows.tobytes(), spacing, last_waits)


def _spread(waits: float, samples: int, places: int) -> NDArray[np.int64]:
    """Whole numbers for each place of each sample, which come to `waits` a sample on average."""
    totals = np.ceil(waits * np.arange(samples * places + 1) / places)
    return np.diff(totals).astype(np.int64).reshape(samples, places)
