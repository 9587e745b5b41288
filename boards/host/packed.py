"""Samples as they go on the line, made no sooner than they are needed."""

from collections.abc import Iterable

import numpy as np

from xnorforge.boards.host.payloads import pack_samples, sample_bytes
from xnorforge.compiler.ports import Bytes, Ports
from xnorforge.hw.link.format import Layout
from xnorforge.model.golden import Codes


class PackedSamples:
    """So a fast line carries one block while the host encodes the next. All stay, for a resend."""

    def __init__(self, blocks: Iterable[Codes], count: int, ports: Ports, layout: Layout) -> None:
        self._blocks = (pack_samples(codes, ports, layout) for codes in blocks)
        self._rows, self._ready = np.empty((count, sample_bytes(ports)), np.uint8), 0

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self, start: int, stop: int) -> Bytes:
        # At the end the blocks are drained, as their maker may have a warning to give.
        while (self._ready < stop or stop >= len(self)) and (
            block := next(self._blocks, None)
        ) is not None:
            self._rows[self._ready : self._ready + len(block)] = block
            self._ready += len(block)
        return self._rows[start:stop]
