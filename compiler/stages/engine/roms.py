"""The contents of an engine's memories."""

from collections.abc import Sequence

import numpy as np

from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages import arrays
from xnorforge.compiler.stages.arrays import ABSENT, in_order, padded
from xnorforge.compiler.stages.stage import Roms
from xnorforge.hw.drain import Drain
from xnorforge.hw.engine.shape import Datapath, EngineShape
from xnorforge.hw.memory import pack
from xnorforge.model.network import Integers


def engine_roms(layers: Sequence[Affine], shape: EngineShape) -> Roms:
    """The rows of weights, the passes' entries and the gaps lie in the order of work."""
    datapath, program, simd = shape.datapath, shape.program, shape.datapath.array.simd
    roms: Roms = {"weights": [], "passes": []}
    for index in program.order:
        layer, is_head = layers[index], not program.jobs[index].thresholds
        places = _gathered(layer.inputs, datapath) if index else in_order(layer.inputs, simd)
        words = arrays.weight_words(layer, places)
        excess = arrays.excess(layer, words)
        groups = in_order(layer.neurons, (datapath.head if is_head else datapath.hidden).columns)
        # Bits and values shift into the answer from its low end.
        backwards = is_head and layer.readout.kind != "class"
        for neurons in groups[:: -1 if backwards else 1]:
            biases = _biases(layer, neurons, is_head, datapath) - excess[neurons]
            fields = {"head": is_head, **_bias_fields(biases, datapath)}
            roms["passes"].append(pack(shape.pass_fields, fields))
            rows = words[:, neurons].swapaxes(1, 2).reshape(-1, len(neurons), simd)
            roms["weights"] += arrays.as_integers(rows)
    for name, indices, gap_width in shape.gap_tables:
        roms[name] = [row for n in indices for row in _gaps(layers[n], datapath.hidden, gap_width)]
    if datapath.several_terms:
        roms["terms"] = [pack(program.term_fields, entry) for entry in program.term_entries()]
    return roms


def _biases(layer: Affine, neurons: Integers, is_head: bool, datapath: Datapath) -> Integers:
    """Spare columns repeat the last neuron. As a class it loses the tie to the real one.

    In a hidden layer they must give 0, like any other input that is not there.
    """
    biases, signed_bits = layer.biases[neurons], [c.width for c in datapath.array.columns]
    if datapath.quantises and not is_head:
        signed_bits = [datapath.sign_width] * len(neurons)
    for column, neuron in enumerate(neurons.tolist() if layer.staircases else ()):
        if neuron == ABSENT:
            biases[column] = -layer.floors[neuron]
        elif layer.staircases[neuron].inverted:
            biases[column] += 1 << signed_bits[column]  # half the range turns the sign over
    return biases


def _gaps(layer: Affine, drain: Drain, gap_width: int) -> list[int]:
    """A row for each threshold of each part."""
    gaps = np.array([*(s.gaps for s in layer.staircases), [0] * layer.readout.thresholds])
    rows = gaps[_parts(layer.neurons, drain)].swapaxes(1, 2)
    return arrays.fields(rows.reshape(-1, drain.width), gap_width)


def _parts(neurons: int, drain: Drain) -> Integers:
    """The neuron at each place of each part."""
    passes = padded(in_order(neurons, drain.columns), drain.parts * drain.width)
    return passes.reshape(-1, drain.width)[: drain.useful_parts(neurons)]


def _gathered(neurons: int, datapath: Datapath) -> Integers:
    """The neuron at each bit of each word, as `hw.engine.activations` packs a hidden layer."""
    parts, per_word = _parts(neurons, datapath.hidden), datapath.parts_per_word
    words = (parts[start : start + per_word] for start in range(0, len(parts), per_word))
    return np.array([padded(word[::-1].ravel(), datapath.array.simd) for word in words])


def _bias_fields(biases: Integers, datapath: Datapath) -> dict[str, int]:
    whole = odd = 0
    columns = list(zip(biases.tolist(), datapath.array.columns, strict=False))
    for bias, column in reversed(columns):
        whole = whole << column.width | (bias >> 1) % (1 << column.width)
        odd = odd << 1 | bias & 1
    return {"biases": whole, "odd_biases": odd}
