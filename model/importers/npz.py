"""Plain arrays in an npz file, where the name of a layer's array ends in its number."""

from collections.abc import Mapping
from dataclasses import fields

from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.importers.arrays import SIGN, Inputs, arrays_source
from xnorforge.model.importers.convolution import Convolution
from xnorforge.model.reading import Array

OF_INPUTS = ("input_threshold", "input_levels", "input_shape", "channels_last")
OF_CONVOLUTIONS = [field.name for field in fields(Convolution) if field.kw_only]


def npz_source(arrays: Mapping[str, Array], bits: bool) -> Source:
    depth = sum(f"weights{index}" in arrays for index in range(len(arrays)))

    def names(*parts: str) -> list[str]:
        return [f"{part}{index}" for part in parts for index in range(depth)]

    optional = {*OF_INPUTS, f"thresholds{depth - 1}", *names("levels", *OF_CONVOLUTIONS)}
    if not depth or (set(names("weights", "thresholds")) ^ set(arrays)) - optional:
        raise refusal(
            f"it holds {list(arrays)[:12]}, but a model needs weights0, thresholds0, weights1, ... "
            f"and may have levels0, ..., {', '.join(OF_INPUTS)} and a convolution's settings",
            "name its arrays so (see docs/models.md), or give them to from_arrays",
        )
    weights = [_weights(arrays, index) for index in range(depth)]
    thresholds, levels = (list(map(arrays.get, names(part))) for part in ("thresholds", "levels"))
    inputs = Inputs(
        None,
        arrays.get("input_threshold"),
        arrays.get("input_levels", SIGN),
        arrays.get("input_shape"),
        bool(arrays.get("channels_last")),
    )
    return arrays_source(weights, thresholds, None, levels, inputs, bits)


def _weights(arrays: Mapping[str, Array], index: int) -> Array | Convolution:
    given = [name for name in OF_CONVOLUTIONS if f"{name}{index}" in arrays]
    settings = {name: arrays[f"{name}{index}"].tolist() for name in given}
    weights = arrays[f"weights{index}"]
    return Convolution(weights, **settings) if settings else weights
