"""The bytes of requests and reports."""

import math
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.compiler.ports import Bytes
from xnorforge.hw.link.format import (
    COMMAND,
    CRC32,
    ESCAPE,
    LITERAL,
    RESTART_MARK,
    Layout,
    Mode,
    Status,
)
from xnorforge.hw.link.signature import advance

#: Two bytes that the board ignores. They are how the host leaves it time, whatever USB does.
WAIT = bytes([ESCAPE, 0])
SEQUENCE_BYTES = 4
ONES = 0xFFFFFFFF
#: The board has its own clock, and may send this much more slowly than the host does.
RATE_MARGIN = 1.025


def command(mode: Mode) -> bytes:
    return bytes([ESCAPE, COMMAND | mode])


RESTART = RESTART_MARK + 3 * WAIT


def crc(data: bytes, state: int = ONES) -> int:
    """CRC-32 as the board's registers hold it, without the final inversion."""
    return zlib.crc32(data, state ^ ONES) ^ ONES


def escape(data: bytes, waits: ArrayLike = 0) -> bytes:
    """The data as it goes on the line, with `waits[n]` waits after byte n."""
    if isinstance(waits, int) and not waits:
        return data.replace(bytes([ESCAPE]), bytes([ESCAPE, LITERAL | ESCAPE]))
    values: Bytes = np.frombuffer(data, np.uint8)
    special = values == ESCAPE
    # Each byte becomes itself, its literal if it needs one, and waits: all that is left to fill.
    lengths = 1 + special + len(WAIT) * np.asarray(waits, np.int64)
    ends = np.cumsum(lengths)
    # A wait begins an even number of places before the end of its run.
    line: Bytes = np.repeat(ends.astype(np.uint8) % 2 * ESCAPE, lengths)
    line[::2] ^= ESCAPE
    starts = ends - lengths
    line[starts] = values
    line[starts[special] + 1] = LITERAL | ESCAPE
    return line.tobytes()


@dataclass(frozen=True)
class Request:
    """`waits` follow each byte of `payload`, and `last_waits` the whole of it."""

    mode: Mode = Mode.IDLE
    payload: bytes = b""
    waits: ArrayLike = 0
    last_waits: int = 0
    seed: bytes = b""

    def encode(self, sequence: int, layout: Layout) -> tuple[bytes, int]:
        """The frame, and the CRC that the board reports if it arrives whole."""
        opening = sequence.to_bytes(SEQUENCE_BYTES, "little") + self.seed
        # The self-test stays on, or the answers that are left in the core would be sent.
        closing = Mode.REPORT | (self.mode & Mode.SELF_TEST)
        # The CRC's register is busy until the report is out, and an answer may go before it.
        reply_bytes = (layout.answer_bytes + layout.report_bytes + 1) * RATE_MARGIN
        parts = (
            (Mode.IDLE, opening, 0, 0),
            (self.mode, self.payload, self.waits, self.last_waits),
            (closing, b"", 0, math.ceil(reply_bytes / len(WAIT))),
        )
        frame, state = b"", ONES
        for mode, data, waits, last_waits in parts:
            frame += command(mode) + escape(data, waits) + WAIT * last_waits
            state = crc(bytes([COMMAND | mode]) + data, advance(state, CRC32))
        return frame, state


@dataclass(frozen=True)
class Report:
    """`cycles` is the state of the self-test's counter, not yet a number of clocks."""

    status: int
    identity: int
    request_crc: int
    checksum: int
    cycles: int
    weights_crc: int
    reply_crc: int

    @classmethod
    def decode(cls, data: bytes, layout: Layout) -> "Report":
        places = layout.report_fields.items()
        return cls(**{name: int.from_bytes(data[place], "little") for name, place in places})

    def has(self, flag: Status) -> bool:
        return bool(self.status & flag)
