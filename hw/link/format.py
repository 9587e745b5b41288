"""What the gateware and the host agree on."""

from dataclasses import dataclass
from enum import IntFlag
from functools import cached_property

VERSION = 1

#: The byte after an escape is a literal, a command, or else ignored.
ESCAPE = 0x6A
LITERAL = 0x80
COMMAND = 0x40
#: What a transport that must always send something sends between messages. None begins with it.
FILLER = 0xFF


class Mode(IntFlag):
    """The low bits of a command. They hold until the next command."""

    IDLE = 0
    RESET = 1
    SAMPLES = 2
    WEIGHTS = 4
    SELF_TEST = 8
    REPORT = 16


#: How a host begins. A UART that has lost its place finds it in 0xFF, where only the start bit is
#: low. No data looks like this, so it can also tell a datagram that opens a session.
RESTART_MARK = bytes([0xFF, 0xFF, ESCAPE, COMMAND | Mode.RESET])


class Status(IntFlag):
    """The low half of a report's first byte. The high half is the version."""

    REPORT = 1  # 0 in the first byte of an answer
    RESTARTED = 2
    OVERRUN = 4
    TEST_FINISHED = 8


IDENTITY_BYTES = 6

# Polynomials for registers that shift to the right. Each has the longest period for its width.
CRC32 = 0xEDB88320
CHECKSUM = 0xB400
CYCLE_COUNTER = 0xE10000

#: Each new bit of the self-test's samples is the XOR of the bits this many places before it.
GENERATOR_TAPS = (14, 17)


def whole_bytes(bits: int) -> int:
    return -(-bits // 8)


@dataclass(frozen=True)
class Layout:
    """A core, as far as the link is concerned.

    The self-test lets `warm_up_answers` go by, then counts the clocks of `timed_answers` more.
    A core that `takes_planes` takes a whole one in any clock, until its queue of answers is full.
    """

    identity: bytes
    input_width: int
    plane_bits: int
    output_width: int
    loads_weights: bool
    warm_up_answers: int
    timed_answers: int
    takes_planes: bool = False

    @property
    def beats_per_plane(self) -> int:
        return -(-self.plane_bits // self.input_width)

    @property
    def beat_lengths(self) -> list[int]:
        """The bits of a plane's beats on the line, where the last one ends on a whole byte."""
        whole = [self.input_width] * (self.beats_per_plane - 1)
        return [*whole, 8 * whole_bytes(self.plane_bits) - sum(whole)]

    @property
    def generator_bits(self) -> int:
        return max(self.input_width, *GENERATOR_TAPS)

    @property
    def answer_bytes(self) -> int:
        return whole_bytes(1 + self.output_width)

    @cached_property
    def report_fields(self) -> dict[str, slice]:
        """The bytes that each field of a report takes."""
        sizes = {
            "status": 1,
            "identity": IDENTITY_BYTES,
            "request_crc": 4,
            "checksum": 2,
            "cycles": 3,
            "weights_crc": 4 * self.loads_weights,
            "reply_crc": 4,
        }
        fields, start = {}, 0
        for name, size in sizes.items():
            fields[name] = slice(start, start + size)
            start += size
        return fields

    @property
    def report_bytes(self) -> int:
        return int(self.report_fields["reply_crc"].stop)
