"""The contents of an engine's memories."""

from collections.abc import Sequence

import numpy as np

from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages import arrays
from xnorforge.compiler.stages.arrays import ABSENT, in_order, padded
from xnorforge.compiler.stages.stage import Roms
from xnorforge.hw.engine.shape import Datapath, EngineShape, pack
from xnorforge.model.network import Integers


def engine_roms(layers: Sequence[Affine], shape: EngineShape) -> Roms:
    """The rows of weights and the passes' entries lie in the order of work."""
    datapath, program, simd = shape.datapath, shape.program, shape.datapath.array.simd
    roms: Roms = {"weights": [], "passes": []}
    for index in program.order:
        layer, is_head = layers[index], index == len(layers) - 1
        places = _gathered(layer.inputs, datapath) if index else in_order(layer.inputs, simd)
        words = arrays.weight_words(layer, places)
        biases = arrays.array_biases(layer, words)
        groups = in_order(layer.neurons, (datapath.head if is_head else datapath.hidden).columns)
        # Bits and values shift into the answer from its low end.
        backwards = is_head and layer.readout.kind != "class"
        for neurons in groups[:: -1 if backwards else 1]:
            # Spare columns repeat the last neuron: as a class it loses the tie to the real one.
            # Without its bias it gives 0, like any other input that is not there.
            chosen = biases[neurons] - (neurons == ABSENT) * layer.biases[-1] * (not is_head)
            fields = {"head": is_head, **_bias_fields(chosen, datapath)}
            roms["passes"].append(pack(shape.pass_fields, fields))
            rows = words[:, neurons].swapaxes(1, 2).reshape(-1, len(neurons), simd)
            roms["weights"] += arrays.as_integers(rows)
    if datapath.several_terms:
        roms["terms"] = [pack(program.term_fields, entry) for entry in program.term_entries()]
    return roms


def _gathered(neurons: int, datapath: Datapath) -> Integers:
    """The neuron at each bit of each word, as `hw.engine.activations` packs a hidden layer."""
    drain, per_word = datapath.hidden, datapath.parts_per_word
    passes = padded(in_order(neurons, drain.columns), drain.parts * drain.width)
    parts = passes.reshape(-1, drain.width)[: drain.useful_parts(neurons)]
    words = (parts[start : start + per_word] for start in range(0, len(parts), per_word))
    return np.array([padded(word[::-1].ravel(), datapath.array.simd) for word in words])


def _bias_fields(biases: Integers, datapath: Datapath) -> dict[str, int]:
    whole = odd = 0
    columns = list(zip(biases.tolist(), datapath.array.columns, strict=False))
    for bias, column in reversed(columns):
        whole = whole << column.width | (bias >> 1) % (1 << column.width)
        odd = odd << 1 | bias & 1
    return {"biases": whole, "odd_biases": odd}
