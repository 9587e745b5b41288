"""Where the bits of a sample and of an answer lie in the bytes that C sends and receives."""

from dataclasses import dataclass

from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.ports import PixelPorts, Ports
from xnorforge.hw.link.format import Layout, whole_bytes


@dataclass(frozen=True)
class Packing:
    """A plane is groups of `group_bits`, each `group_pitch` bits after the one before.

    With `last_group_bits` each group runs from its highest bit down, and the last has that length.
    An answer begins at bit `answer_start`.
    """

    ports: Ports
    plane_bytes: int
    group_bits: int
    group_pitch: int
    answer_bytes: int
    answer_start: int = 0
    last_group_bits: int | None = None

    @classmethod
    def of_core(cls, core: AxiCore) -> "Packing":
        """Packets of whole beats, so that a source needs no TKEEP."""
        ports, shape = core.ports, core.shape
        bits = pitch = ports.plane_bits
        if isinstance(ports, PixelPorts):
            bits, pitch = ports.pixel_bits, ports.word_width
        plane_bytes = ports.beats_per_plane * ports.input_width // 8
        return cls(ports, plane_bytes, bits, pitch, shape.answer_beats * shape.gears_out.sink // 8)

    @classmethod
    def of_link(cls, ports: Ports, layout: Layout) -> "Packing":
        beat, last = layout.input_width, layout.beat_lengths[-1]
        return cls(ports, whole_bytes(layout.plane_bits), beat, beat, layout.answer_bytes, 1, last)

    @property
    def sample_bytes(self) -> int:
        return self.ports.planes * self.plane_bytes

    @property
    def code_bits(self) -> int:
        """The bits that a code has in each plane."""
        return self.ports.plane_bits // self.ports.codes
