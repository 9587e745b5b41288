"""Samples as they go on the line, made no sooner than they are needed."""

from collections.abc import Iterable

import numpy as np

from xnorforge.boards.host.payloads import pack_samples, sample_bytes
from xnorforge.compiler.ports import Bytes, Ports
from xnorforge.hw.link.format import Layout
from xnorforge.model.golden import Codes


class PackedSamples:
    """A fast line carries one block while the host encodes the next.

    Rows are kept once they are made, as a fault may need them sent again.
    """

    def __init__(self, blocks: Iterable[Codes], count: int, ports: Ports, layout: Layout) -> None:
        self._blocks = (pack_samples(codes, ports, layout) for codes in blocks)
        self._rows, self._ready = np.empty((count, sample_bytes(ports)), np.uint8), 0

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self, start: int, stop: int) -> Bytes:
        # The last rows wait for the blocks to end, as their maker may then have a warning to give.
        while self._ready < stop or stop >= len(self):
            if (block := next(self._blocks, None)) is None:
                break
            self._rows[self._ready : self._ready + len(block)] = block
            self._ready += len(block)
        return self._rows[start:stop]
