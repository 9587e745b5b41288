"""Many sparse layers, each run clock by clock as a schematic. That is far quicker than Verilog."""

import random

import numpy as np

from bench.designs import HEADS, random_bits, random_codes, random_network, sparsened
from xnorforge.compiler.families import FAMILIES
from xnorforge.compiler.lowering import lower
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.stages.unrolled.drawing import Drawing
from xnorforge.hw.sparse.schematic import Lut, Register
from xnorforge.model.golden import evaluate


def run(shape, inputs):
    """Each wire holds its values in every clock. `inputs` has a row for each wire."""
    zeros = np.zeros(inputs.shape[1] + shape.clocks, np.int64)
    padded = np.pad(inputs, ((0, 0), (0, shape.clocks)))
    wires = {0: zeros, 1: zeros + 1, **dict(zip(shape.inputs, padded, strict=True))}

    def number(bits):
        return sum((wires[wire] << place for place, wire in enumerate(bits)), zeros)

    for part, outputs in shape.parts.items():
        if isinstance(part, Lut):
            values = [part.table >> number(part.reads) & 1]
        elif isinstance(part, Register):
            values = [np.roll(wires[part.source], 1)]
        else:
            sums = [(number(a) + number(b) + wires[c], width) for a, b, c, width in part.adders]
            values = [total >> place & 1 for total, width in sums for place in range(width)]
        wires.update(zip(outputs, values, strict=True))
    return np.array([wires[wire][shape.clocks :] for wire in shape.outputs])


def answers(network, family, codes):
    ports = Ports.of(network, 1)
    bits = np.vstack([(codes - ports.lowest).T >> n & 1 for n in reversed(range(ports.planes))])
    for layer in lower(network):
        shape = Drawing(layer, family).shape()
        bits = run(shape, bits)
    width = shape.score_width if shape.classes else ports.field_width
    fields = (bits.T.reshape(len(codes), -1, width) << np.arange(width)).sum(axis=2)
    if shape.classes:
        return fields.argmax(axis=1, keepdims=True)
    return fields - ports.signed * (fields >> width - 1 << width)


def test_random_layers_are_exact_on_random_and_extreme_inputs():
    for seed in range(160):
        draw, family = random.Random(seed), [*FAMILIES.values()][seed // 4 % 2]
        widths = [draw.randint(3, 30) for _ in range(draw.randint(1, 2))] + [draw.randint(2, 7)]
        few_bits = random_bits(len(widths) - 1, seed, 4) if seed % 3 == 2 else {}
        bits, signed = draw.choice([None, None, 1, 3]), draw.random() < 0.5
        dense = random_network(widths, HEADS[seed % 4], bits, signed, seed, **few_bits)
        network = sparsened(dense, seed, kept=0.6)
        codes = random_codes(network, 150, seed)
        # These take each of the first layer's sums to its ends.
        signs = network.matrices.get(0, np.ones_like(codes[:1])) > 0
        ends = np.where(np.vstack([signs, ~signs]), codes.max(), codes.min())
        codes = np.vstack([codes, ends])
        assert np.array_equal(answers(network, family, codes), evaluate(network, codes)), seed
