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
    width, beats, lengths = ports.input_width, ports.beats_per_plane, layout.beat_lengths
    places = np.concatenate([n * width + np.arange(size)[::-1] for n, size in enumerate(lengths)])
    # The bits that round a plane up to whole bytes are ignored, so they repeat its last one.
    places = places.clip(max=ports.plane_bits - 1)

    rows = np.empty((len(codes), sample_bytes(ports)), np.uint8)
    for block in pieces(len(codes), ports.beats * width, BLOCK_BITS):
        bits = np.unpackbits(ports.pack(codes[block]), axis=-1, count=width, bitorder="little")
        planes = bits.reshape(-1, beats * width).take(places, axis=1)
        rows[block] = np.packbits(planes, bitorder="little").reshape(-1, rows.shape[1])
    return rows


def unpack_answers(data: bytes, ports: Ports, layout: Layout) -> Integers:
    """Each answer comes after a 0 bit."""
    rows = np.frombuffer(data, np.uint8).reshape(-1, layout.answer_bytes)
    bits = np.unpackbits(rows, axis=-1, bitorder="little")[:, 1:]
    return ports.unpack(np.packbits(bits, axis=-1, bitorder="little"))
