"""How samples and answers lie on the line."""

import numpy as np

from xnorforge.compiler.ports import Bytes, Ports
from xnorforge.hw.link.format import Layout, whole_bytes
from xnorforge.model.blocks import pieces
from xnorforge.model.golden import Codes
from xnorforge.model.network import Integers

#: Samples are unpacked to a byte a bit, so only about this many bits at a time.
BLOCK_BITS = 1 << 22


def sample_bytes(ports: Ports) -> int:
    return ports.planes * whole_bytes(ports.plane_bits)


def link_rate(ports: Ports, bytes_per_second: float) -> float:
    """Inferences a second if the busier direction of the line carried nothing but payload."""
    return bytes_per_second / max(sample_bytes(ports), whole_bytes(1 + ports.output_width))


def pack_samples(codes: Codes, ports: Ports, layout: Layout) -> Bytes:
    """One row of bytes a sample. The board shifts each beat in from its highest bit down."""
    width, last = ports.input_width, layout.beat_lengths[-1]
    early, size = (ports.beats_per_plane - 1) * width, whole_bytes(ports.plane_bits)
    rows = np.empty((len(codes), ports.planes, size), np.uint8)
    # Turning every beat round is slow. So the beats change places, and then the whole is turned.
    for block in pieces(len(codes), ports.beats * width, BLOCK_BITS):
        planes = np.ascontiguousarray(ports.bits_of(codes[block])).reshape(-1, ports.plane_bits)
        turned = np.zeros((len(planes), 8 * size), bool)
        turned[:, : ports.plane_bits - early] = planes[:, early:]
        turned[:, last:].view(f"V{width}")[:] = planes[:, :early].view(f"V{width}")[:, ::-1]
        rows[block] = np.packbits(turned).reshape(-1, ports.planes, size)[..., ::-1]
    return rows.reshape(len(codes), sample_bytes(ports))


def unpack_answers(data: bytes, ports: Ports, layout: Layout) -> Integers:
    """Each answer comes after a 0 bit."""
    rows = np.frombuffer(data, np.uint8).reshape(-1, layout.answer_bytes)
    bits = np.unpackbits(rows, axis=-1, bitorder="little")[:, 1:]
    return ports.unpack(np.packbits(bits, axis=-1, bitorder="little"))
