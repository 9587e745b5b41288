"""Images over the link, to a core that holds only a few rows of one."""

from contextlib import closing
from functools import cache

import numpy as np
import pytest

from bench.images import Conv, image_network, square
from tests.link.bench import BAUD, CLOCK_HZ, DirectLine, program_of
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.payloads import sample_bytes
from xnorforge.boards.host.selftest import counted_cycles
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Fold, Scanner
from xnorforge.hw.link.format import CYCLE_COUNTER
from xnorforge.hw.link.signature import advance
from xnorforge.hw.link.uart import BITS_PER_BYTE
from xnorforge.model.golden import evaluate
from xnorforge.model.pictures import telling_images
from xnorforge.model.windows import Image, Pool
from xnorforge.sim.virtual import uart
from xnorforge.sim.virtual.board import VirtualBoard

# Each has its channels, its bits, the fold of its convolution and the bytes of a sample.
CASES = {
    "one bit, quicker than the line": (1, None, Fold(4, pe=4, down=3, across=3), 37),
    "one bit, slower than the line": (1, None, Fold(1, across=3), 37),
    "pixels that end inside bytes": (3, 3, Fold(1), 327),
}


@cache
def design_of(case):
    channels, bits, fold, _ = CASES[case]
    layer = Conv(4, square(3), (Pool(square(2, 2)),))
    network = image_network(Image(29, 10, channels), [layer], 5, "values", bits, signed=True)
    return compile_network(network, Plan("up5k", (Scanner.of([fold, Fold(5, pe=5)]),)))


@pytest.mark.parametrize("case", CASES)
def test_images_go_at_the_pace_of_the_line_or_the_core_with_no_overrun(case):
    design, size = design_of(case), CASES[case][-1]
    network = design.network
    built = Deployment.of(design)
    built = Deployment.from_dict(built.to_dict(), network, None)
    assert sample_bytes(built.ports) == size

    program = program_of(design, "uart")
    with closing(VirtualBoard(program, uart.arguments(CLOCK_HZ, BAUD))) as board:
        host = Accelerator(built, CLOCK_HZ, DirectLine(board, BAUD / BITS_PER_BYTE))
        codes = telling_images(network, 60)
        assert np.array_equal(host.evaluate(codes), evaluate(network, codes))
        line_clocks = size * CLOCK_HZ / host.line.bytes_per_second
        assert board.clocks < 1.2 * len(codes) * max(line_clocks, design.cycles_per_inference)
        assert host.self_test().passed
        assert host.faults == 0


def test_a_very_slow_core_takes_the_cycle_counter_round():
    period = (1 << 24) - 1
    counter = advance(period, CYCLE_COUNTER, 1000)
    assert counted_cycles(counter, 5 * period, 2 * period + 990) == 2 * period + 1000
    assert counted_cycles(counter, 5000, 990) == 1000
