"""Filling memories from a stream of bytes, for weights that are not in the bitstream."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In

from xnorforge.hw.memory import Tiling
from xnorforge.hw.pipeline import delay, delay_flag, wrapping_counter
from xnorforge.hw.tile import Write

#: A loader takes a byte once in this many clocks at most.
LOAD_CLOCKS = 4


@dataclass(frozen=True)
class ImageFormat:
    """An image goes column by column of tiles, through all the memories, and address by address.

    Every column takes as many words as the deepest, of as many little-endian bytes as the widest,
    so one shift register and two counters serve them all.
    """

    tilings: tuple[Tiling, ...]

    @property
    def word_bytes(self) -> int:
        return -(-max(min(tiling.tile_width, tiling.width) for tiling in self.tilings) // 8)

    @property
    def depth(self) -> int:
        return max(tiling.depth for tiling in self.tilings)

    def pack(self, contents: Sequence[Sequence[int]]) -> bytes:
        image = bytearray()
        for tiling, words in zip(self.tilings, contents, strict=True):
            # A shallow memory ignores the high address bits, so it gets the same words again.
            period = [*words, *[0] * ((1 << tiling.address_width) - len(words))]
            for bits in tiling.slices():
                mask = (1 << (bits.stop - bits.start)) - 1
                for address in range(self.depth):
                    word = period[address % len(period)] >> bits.start & mask
                    image += word.to_bytes(self.word_bytes, "little")
        return bytes(image)


class Loader(wiring.Component):
    """Drives `writes`, a port for each memory. Bytes come `LOAD_CLOCKS` apart or more."""

    def __init__(self, image: ImageFormat) -> None:
        self.image = image
        self.writes = [
            Write(Signal(tiling.address_width), Signal(tiling.width), Signal(tiling.columns))
            for tiling in image.tilings
        ]
        super().__init__({"i": In(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m, image = Module(), self.image
        m.d.comb += self.i.ready.eq(1)
        valid, byte = delay_flag(m, self.i.valid), delay(m, self.i.payload)
        word = Signal(8 * image.word_bytes, reset_less=True)
        with m.If(valid):
            m.d.sync += word.eq(Cat(word[8:], byte))
        _, last_byte = wrapping_counter(m, image.word_bytes, valid, "byte")
        complete = delay_flag(m, valid & last_byte)
        written = delay_flag(m, complete)
        address, last_address = wrapping_counter(m, image.depth, written, "load_address")
        column = Signal(sum(tiling.columns for tiling in image.tilings), init=1)
        with m.If(written & last_address):
            m.d.sync += column.eq(column << 1)
        enables = Signal.like(column, init=0)
        m.d.sync += enables.eq(column & complete.replicate(len(column)))

        m.d.comb += Cat(write.enables for write in self.writes).eq(enables)
        for tiling, write in zip(image.tilings, self.writes, strict=True):
            data = Cat(word[: bits.stop - bits.start] for bits in tiling.slices())
            m.d.comb += write.address.eq(address), write.data.eq(data)
        return m
