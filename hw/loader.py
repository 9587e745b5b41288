"""Filling memories from a stream of bytes, for weights that are not in the bitstream."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Cat, Module, Signal, Value

from xnorforge.hw.memory import Store
from xnorforge.hw.pipeline import delay, delay_flag, wrapping_counter
from xnorforge.hw.tile import Write


@dataclass(frozen=True)
class Loader:
    """The image goes column by column of tiles, through all the stores, and address by address.

    Every column takes as many words as the deepest, of as many little-endian bytes as the widest,
    so one shift register and two counters serve them all.
    """

    stores: tuple[Store, ...]

    @property
    def word_bytes(self) -> int:
        return -(-max(min(store.tile_width, store.width) for store in self.stores) // 8)

    @property
    def depth(self) -> int:
        return max(store.depth for store in self.stores)

    def image(self, contents: Sequence[Sequence[int]]) -> bytes:
        image = bytearray()
        for store, words in zip(self.stores, contents, strict=True):
            # A shallow store ignores the high address bits, so it gets the same words again.
            period = [*words, *[0] * ((1 << store.address_width) - len(words))]
            for bits in store.slices():
                mask = (1 << (bits.stop - bits.start)) - 1
                for address in range(self.depth):
                    word = period[address % len(period)] >> bits.start & mask
                    image += word.to_bytes(self.word_bytes, "little")
        return bytes(image)

    def build(self, m: Module, valid: Value, byte: Value) -> list[Write]:
        """A write port for each store. Bytes come at least four clocks apart."""
        valid, byte = delay_flag(m, valid), delay(m, byte)
        word = Signal(8 * self.word_bytes, reset_less=True)
        with m.If(valid):
            m.d.sync += word.eq(Cat(word[8:], byte))
        _, last_byte = wrapping_counter(m, self.word_bytes, valid, "byte")
        complete = delay_flag(m, valid & last_byte)
        written = delay_flag(m, complete)
        address, last_address = wrapping_counter(m, self.depth, written, "load_address")
        column = Signal(sum(store.columns for store in self.stores), init=1)
        with m.If(written & last_address):
            m.d.sync += column.eq(column << 1)
        enables = Signal.like(column, init=0)
        m.d.sync += enables.eq(column & complete.replicate(len(column)))

        ports, start = [], 0
        for store in self.stores:
            data = Cat(word[: bits.stop - bits.start] for bits in store.slices())
            ports.append(Write(address, data, enables[start : start + store.columns]))
            start += store.columns
        return ports
