"""Exchanging frames with a board, several at a time, and noticing when that goes wrong."""

import re
import secrets
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xnorforge.base.errors import CheckError, ToolError
from xnorforge.boards.host.frames import RESTART, SEQUENCE_BYTES, Report, Request, crc
from xnorforge.boards.host.line import Line
from xnorforge.hw.link.format import FILLER, VERSION, Layout, Status

FEWEST_FRAMES_IN_FLIGHT = 3
FIRST_BYTES_OF_ANSWERS = bytes(value for value in range(256) if not value & Status.REPORT)


class LinkFault(ToolError):
    """Something that starting again may cure."""


class OverrunFault(LinkFault):
    """The core needed more time than the host left it."""


class Pending(NamedTuple):
    """A frame that was sent. `due` is when the line will have carried it."""

    request_crc: int
    size: int
    due: float


class Session:
    def __init__(self, line: Line, layout: Layout) -> None:
        self.line, self.layout = line, layout
        #: Whether the board has reported on all that was sent, with nothing amiss.
        self.in_step = False
        self._received = bytearray()
        self._due = 0.0
        # A random start keeps a killed host's replies from passing for ours.
        self._sequence = secrets.randbits(8 * SEQUENCE_BYTES)
        self._stranger: bytes | None = None
        answer = b"[%b].{%d}" % (re.escape(FIRST_BYTES_OF_ANSWERS), layout.answer_bytes - 1)
        self._answers = re.compile(b"(?:%b)++" % answer, re.DOTALL)
        self._answers_and_filler = re.compile(b"(?:%b|%c)*+" % (answer, FILLER), re.DOTALL)

    def restart(self) -> Report:
        """Reset the core, pass over whatever was under way, and check the board's identity."""
        self.in_step = False
        self.line.discard_unsent()
        self._received.clear()
        self._write(RESTART)
        pending, started = self._send(Request()), time.monotonic()

        fields = self.layout.report_fields
        echo, offset = pending.request_crc.to_bytes(4, "little"), fields["request_crc"].start
        while (found := self._received.find(echo, offset)) < 0:
            del self._received[: -self.layout.report_bytes]
            self._read(pending.due, started)
        del self._received[: found - offset]
        self._check_identity(bytes(self._received[:offset]))
        report = self._receive(pending)[1]
        if not report.has(Status.RESTARTED):
            raise LinkFault("the board missed its reset")
        self.in_step = True
        return report

    def exchange(self, requests: Iterable[Request]) -> Iterator[tuple[bytes, Report]]:
        """For each request its report, with the answers before it, which it vouches for.

        The answers lag the samples, so they may belong to earlier requests.
        """
        self.in_step = False
        window = self.line.window_seconds * self.line.bytes_per_second
        in_flight: deque[Pending] = deque()
        for request in requests:
            in_flight.append(self._send(request))
            while (
                len(in_flight) >= FEWEST_FRAMES_IN_FLIGHT
                and sum(frame.size for frame in in_flight) - in_flight[0].size >= window
            ):
                yield self._receive_in_step(in_flight.popleft())
        while in_flight:
            yield self._receive_in_step(in_flight.popleft())
        self.in_step = True

    def _check_identity(self, header: bytes) -> None:
        fields = self.layout.report_fields
        version, identity = header[0] >> 4, header[fields["identity"]]
        seen, self._stranger = self._stranger, None
        if (version, identity) == (VERSION, self.layout.identity):
            return
        # Another build's report may have another length, so its CRC cannot be checked. A strange
        # identity is believed once it has come twice in a row.
        self._stranger = bytes([version]) + identity
        if seen != self._stranger:
            raise LinkFault("the board's identity was not this build's")
        found = f"the design {identity.hex()}, not {self.layout.identity.hex()}"
        if version != VERSION:
            found = f"version {version} of the link, not {VERSION}"
        raise CheckError(
            f"the board on {self.line.name} runs {found}; program it with `xnorforge flash`"
        )

    def _send(self, request: Request) -> Pending:
        self._sequence = (self._sequence + 1) % (1 << 8 * SEQUENCE_BYTES)
        frame, request_crc = request.encode(self._sequence, self.layout)
        self._write(frame)
        return Pending(request_crc, len(frame), self._due)

    def _write(self, data: bytes) -> None:
        seconds = len(data) / self.line.bytes_per_second
        self._due = max(self._due, time.monotonic()) + seconds
        for start in range(0, len(data), self.line.write_bytes):
            self.line.write(data[start : start + self.line.write_bytes])
            # Nothing stops the board from sending, so the line's small buffer is kept empty.
            self._received += self.line.read(wait=False)

    def _read(self, due: float, started: float) -> None:
        """Read some more, unless the board has fallen silent or talks on without a report."""
        if time.monotonic() > max(due, started) + self.line.patience:
            raise LinkFault("no report came in time")
        data = self.line.read(wait=True)
        if not data and time.monotonic() > due:
            raise LinkFault("no report came in time")
        self._received += data

    def _receive(self, pending: Pending) -> tuple[bytes, Report]:
        layout, started, start = self.layout, time.monotonic(), 0
        while True:
            start = self._skip_answers(start)
            ends = start + layout.report_bytes
            if len(self._received) >= ends and self._received[start] & Status.REPORT:
                break
            self._read(pending.due, started)
        reply = bytes(self._received[: start + layout.report_bytes])
        del self._received[: len(reply)]

        report = Report.decode(reply[start:], layout)
        if report.reply_crc != crc(reply[: start + layout.report_fields["reply_crc"].start]):
            raise LinkFault("a reply from the board was damaged")
        if report.has(Status.OVERRUN):
            raise OverrunFault("the core did not keep up with the line")
        if report.request_crc != pending.request_crc:
            raise LinkFault("a request to the board was damaged")
        return reply[:start], report

    def _skip_answers(self, start: int) -> int:
        """The first place from `start` that holds no whole answer. Filler on the way is removed."""
        received, size = self._received, self.layout.answer_bytes
        ends = self._answers_and_filler.match(received, start).end()  # type: ignore[union-attr]
        if FILLER in received[start:ends:size]:
            kept = b"".join(self._answers.findall(received, start, ends))
            received[start:ends] = kept
            return start + len(kept)
        return ends

    def _receive_in_step(self, pending: Pending) -> tuple[bytes, Report]:
        answers, report = self._receive(pending)
        if report.has(Status.RESTARTED):
            raise LinkFault("the board was reset")
        return answers, report
