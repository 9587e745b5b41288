"""How samples and answers lie on the core's streams."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xnorforge.model.feed import CODES, Feed
from xnorforge.model.golden import Codes
from xnorforge.model.network import ClassHead, Integers, Network, ValueHead
from xnorforge.model.raw_feed import RawFeed

Bytes = NDArray[np.uint8]
Bits = NDArray[np.bool_]


def input_planes(network: Network) -> int:
    """Bits in each input code."""
    return network.encoder.levels.bits


def lowest_code(network: Network, feed: Feed = CODES) -> int:
    """The one that travels as 0. Raw inputs travel as they are."""
    return 0 if isinstance(feed, RawFeed) else getattr(network.encoder, "lowest", 0)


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

    @staticmethod
    def of(network: Network, input_width: int, feed: Feed = CODES) -> "Ports":
        head, bits, lowest = network.head, input_planes(network), lowest_code(network, feed)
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
        codes, answer = network.widths[0], (fields, field_width, signed)
        if isinstance(feed, RawFeed):
            raw = feed.channels, feed.format.bits, feed.format.signed
            return RawPorts(input_width, feed.features, 1, lowest, *answer, *raw)
        if network.image:
            return PixelPorts(input_width, codes, 1, lowest, *answer, network.image.channels, bits)
        return Ports(input_width, codes, bits, lowest, *answer)

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Ports":
        if "signed_inputs" in fields:
            return RawPorts(**fields)
        return PixelPorts(**fields) if "channels" in fields else Ports(**fields)

    @property
    def plane_bits(self) -> int:
        """The bits of a plane that mean something."""
        return self.codes

    @property
    def padded_bits(self) -> int:
        """The bits of a plane on this stream, without the spare ones of its last beat."""
        return self.codes

    @property
    def word_width(self) -> int:
        """The bits that each beat of these ports takes up on a stream of another width."""
        return self.input_width

    @property
    def beats_per_plane(self) -> int:
        return -(-self.padded_bits // self.input_width)

    @property
    def beats(self) -> int:
        return self.planes * self.beats_per_plane

    @property
    def output_width(self) -> int:
        return self.fields * self.field_width

    def pack(self, codes: Codes) -> Bytes:
        """Beats as little-endian bytes, shaped (samples, beats, bytes in a beat)."""
        bits = np.zeros((len(codes), self.planes, self.beats_per_plane * self.input_width), bool)
        bits[:, :, : self.padded_bits] = self.bits_of(codes)
        beats = bits.reshape(len(codes), self.beats, self.input_width)
        return np.packbits(beats, axis=-1, bitorder="little")

    def bits_of(self, codes: Codes) -> Bits:
        """Shaped (samples, planes, `padded_bits`)."""
        return self._planes(codes.astype(np.int32) - self.lowest if self.lowest else codes)

    def _planes(self, levels: Codes) -> Bits:
        if self.planes == 1:
            return levels[:, None].astype(np.uint8, copy=False).view(bool)
        return np.stack([levels & 1 << place > 0 for place in reversed(range(self.planes))], axis=1)

    def codes_in(self, beats: Bytes) -> Codes:
        """The samples that the core reads in these beats, each a row of its bits."""
        planes = beats.reshape(-1, self.planes, self.beats_per_plane * self.input_width)
        place_values = 1 << np.arange(self.planes)[::-1, None]
        return np.asarray((planes[:, :, : self.codes] * place_values).sum(axis=1) + self.lowest)

    def unpack(self, words: Bytes) -> Integers:
        """Answers, one row of little-endian bytes each, as `golden.evaluate` gives them."""
        bits = np.unpackbits(words, axis=-1, count=self.output_width, bitorder="little")
        place_values = 1 << np.arange(self.field_width, dtype=np.int64)
        if self.signed:
            place_values[-1] *= -1
        return bits.reshape(len(words), self.fields, self.field_width) @ place_values


@dataclass(frozen=True)
class PixelPorts(Ports):
    """An image is one plane of pixels in raster order, and the core takes a pixel in each beat.

    A pixel is `channels` codes of `code_bits` bits, channel 0 lowest. On a stream of any other
    width each pixel is padded to whole bytes, and may begin in one beat and end in the next.
    """

    channels: int
    code_bits: int

    @property
    def pixel_bits(self) -> int:
        return self.channels * self.code_bits

    @property
    def plane_bits(self) -> int:
        return self.codes * self.code_bits

    @property
    def padded_bits(self) -> int:
        return self.codes // self.channels * self._pitch

    @property
    def _pitch(self) -> int:
        return self.pixel_bits if self.input_width == self.pixel_bits else self.word_width

    @property
    def word_width(self) -> int:
        return self.pixel_bits + -self.pixel_bits % 8

    def _planes(self, levels: Codes) -> Bits:
        narrow = levels.astype(np.min_scalar_type((1 << self.code_bits) - 1).newbyteorder("<"), "C")
        bits = np.unpackbits(narrow.view(np.uint8), bitorder="little").view(bool)
        pixels = bits.reshape(levels.size, 8 * narrow.itemsize)[:, : self.code_bits].reshape(
            -1, self.pixel_bits
        )
        padded = np.pad(pixels, ((0, 0), (0, self._pitch - self.pixel_bits)))
        return padded.reshape(len(levels), 1, self.padded_bits)

    def codes_in(self, beats: Bytes) -> Codes:
        bits = beats.reshape(-1, self.codes, self.code_bits)
        return np.asarray(bits @ (1 << np.arange(self.code_bits)) + self.lowest)


@dataclass(frozen=True)
class RawPorts(PixelPorts):
    """The core takes raw inputs in place of codes: a feature in each beat, or a pixel's channels.

    `signed_inputs` travel in two's complement.
    """

    signed_inputs: bool

    def codes_in(self, beats: Bytes) -> Codes:
        unsigned = super().codes_in(beats)
        sign = int(self.signed_inputs) << (self.code_bits - 1)
        return np.asarray((unsigned ^ sign) - sign)
