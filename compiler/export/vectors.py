"""Samples and the golden model's answers as the beats of an AXI4-Stream core."""

from collections.abc import Iterable

import numpy as np

from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.budget import Budget
from xnorforge.compiler.ports import Ports
from xnorforge.model.golden import Codes, evaluate
from xnorforge.model.network import Network
from xnorforge.model.pictures import telling_images

# Icarus takes a minute or so for this.
TESTBENCH = Budget(fewest=2, most=32, products=1 << 27, clocks=1 << 19)
DRAWN_CODES = 1 << 19


def testbench_vectors(core: AxiCore) -> tuple[list[int], list[int]]:
    """The beats in and the beats out, each with TLAST above its data."""
    design, ports, shape = core.design, core.ports, core.shape
    fed = design.feed.examples(varied_codes(design.network, TESTBENCH.samples(design)))
    inputs = ([int.from_bytes(beat, "little") for beat in sample] for sample in ports.pack(fed))
    width = shape.gears_out.sink
    answers = (
        [word >> beat * width & (1 << width) - 1 for beat in range(shape.answer_beats)]
        for word in _answer_words(ports, design.evaluate(fed).tolist())
    )
    return _with_tlast(inputs, ports.input_width), _with_tlast(answers, width)


def varied_codes(network: Network, samples: int) -> Codes:
    """Random samples, sparse to dense, with as many different answers as a short search finds."""
    if network.image:
        return telling_images(network, samples)
    ports, random = Ports.of(network, 1), np.random.default_rng(0)
    count = max(samples, DRAWN_CODES // max(network.widths))
    bits = random.random((ports.planes, count, ports.codes)) < random.random((count, 1))
    codes = np.tensordot(1 << np.arange(ports.planes), bits, 1) + ports.lowest
    _, distinct = np.unique(evaluate(network, codes), axis=0, return_index=True)
    return np.asarray(codes[[*sorted(distinct), *range(count - samples, count)][:samples]])


def _answer_words(ports: Ports, answers: list[list[int]]) -> list[int]:
    width = ports.field_width
    return [sum(field % (1 << width) << n * width for n, field in enumerate(a)) for a in answers]


def _with_tlast(packets: Iterable[list[int]], width: int) -> list[int]:
    return [beat for *early, last in packets for beat in (*early, last | 1 << width)]
