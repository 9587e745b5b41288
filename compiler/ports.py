"""How samples and answers lie on the core's streams."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xnorforge.model.golden import Codes
from xnorforge.model.network import ClassHead, Integers, Network, ValueHead

Bytes = NDArray[np.uint8]


def input_planes(network: Network) -> int:
    """Bits in each input code."""
    return network.encoder.levels.bits


def lowest_code(network: Network) -> int:
    return getattr(network.encoder, "lowest", 0)


@dataclass(frozen=True)
class Ports:
    """A sample is `beats` words of `input_width` bits; its answer is one word.

    Each code travels as `code - lowest`, one bit plane after another from the most significant.
    A plane starts on a fresh beat with code 0 in bit 0, and the core ignores the spare bits of
    its last beat. The answer holds `fields` integers of `field_width` bits, field 0 lowest.
    """

    input_width: int
    codes: int
    planes: int
    lowest: int
    fields: int
    field_width: int
    signed: bool

    @classmethod
    def of(cls, network: Network, input_width: int) -> "Ports":
        head, planes, lowest = network.head, input_planes(network), lowest_code(network)
        fields, field_width = network.widths[-1], 1
        if isinstance(head, ClassHead):
            fields, field_width = 1, max(1, (len(head.weights) - 1).bit_length())
        elif isinstance(head, ValueHead):
            largest_input = max(
                network.input_levels[-1].largest, network.input_levels[-1].count - 1
            )
            reach = int(np.abs(head.weights).sum(axis=1).max()) * largest_input
            field_width = reach.bit_length() + 1
        signed = isinstance(head, ValueHead)
        return cls(input_width, network.widths[0], planes, lowest, fields, field_width, signed)

    @property
    def beats_per_plane(self) -> int:
        return -(-self.codes // self.input_width)

    @property
    def beats(self) -> int:
        return self.planes * self.beats_per_plane

    @property
    def output_width(self) -> int:
        return self.fields * self.field_width

    def pack(self, codes: Codes) -> Bytes:
        """Beats as little-endian bytes, shaped (samples, beats, bytes in a beat)."""
        levels = codes.astype(np.int32) - self.lowest
        bits = np.zeros((len(codes), self.planes, self.beats_per_plane * self.input_width), bool)
        for plane in range(self.planes):
            bits[:, plane, : self.codes] = (levels >> (self.planes - 1 - plane)) & 1
        beats = bits.reshape(len(codes), self.beats, self.input_width)
        return np.packbits(beats, axis=-1, bitorder="little")

    def unpack(self, words: Bytes) -> Integers:
        """Answers, one row of little-endian bytes each, as `golden.evaluate` gives them."""
        bits = np.unpackbits(words, axis=-1, count=self.output_width, bitorder="little")
        place_values = 1 << np.arange(self.field_width, dtype=np.int64)
        if self.signed:
            place_values[-1] *= -1
        return bits.reshape(len(words), self.fields, self.field_width) @ place_values
