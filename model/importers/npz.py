"""Plain arrays in an npz file, where the name of a layer's array ends in its number."""

from collections.abc import Mapping
from dataclasses import fields, replace
from operator import index

from xnorforge.model.folding.refusal import at, refusal
from xnorforge.model.importers.arrays import given_layers, import_arrays
from xnorforge.model.importers.convolution import Convolution
from xnorforge.model.importers.imported import Imported
from xnorforge.model.importers.options import ImportOptions
from xnorforge.model.importers.weighted import SIGN, Inputs
from xnorforge.model.network import Table
from xnorforge.model.reading import Array

OF_INPUTS = ("input_threshold", "input_levels", "input_shape", "channels_last")
OF_CONVOLUTIONS = [field.name for field in fields(Convolution) if field.kw_only]


def import_npz_arrays(arrays: Mapping[str, Array], options: ImportOptions) -> Imported:
    if "tables0" in arrays and "input_threshold" not in arrays:
        # Networks of tables often have this name for the cuts of their thermometer.
        arrays = {"input_threshold" if k == "thresholds" else k: v for k, v in arrays.items()}
    depth = sum(f"weights{n}" in arrays or f"tables{n}" in arrays for n in range(len(arrays)))
    _require_names(arrays, depth)
    if "groups" in arrays and not (options.groups or options.head == "bits"):
        options = replace(options, groups=index(arrays["groups"].item()))
    weights = [_layer(arrays, number) for number in range(depth)]
    thresholds, levels = (
        [arrays.get(f"{part}{n}") for n in range(depth)] for part in ("thresholds", "levels")
    )
    inputs = Inputs(
        None,
        arrays.get("input_threshold"),
        arrays.get("input_levels", SIGN),
        arrays.get("input_shape"),
        bool(arrays.get("channels_last")),
    )
    return import_arrays(given_layers(weights, thresholds, None, levels), inputs, options)


def _require_names(arrays: Mapping[str, Array], depth: int) -> None:
    needed, optional = set[str](), {*OF_INPUTS, "groups", f"thresholds{depth - 1}"}
    for n in range(depth):
        if f"tables{n}" in arrays:
            needed |= {f"inputs{n}", f"tables{n}"}
        else:
            needed |= {f"weights{n}", f"thresholds{n}"}
            optional |= {f"{part}{n}" for part in ("levels", *OF_CONVOLUTIONS)}
    if not depth or (needed ^ set(arrays)) - optional:
        raise refusal(
            f"it holds {list(arrays)[:12]}, but a model needs weights0, thresholds0, weights1, ... "
            "or for tables inputs0, tables0, ..., and may have levels0, ..., groups, "
            f"{', '.join(OF_INPUTS)} and a convolution's settings",
            "name its arrays so (see docs/models.md), or give them to from_arrays",
        )


def _layer(arrays: Mapping[str, Array], number: int) -> Array | Convolution | Table:
    if f"tables{number}" in arrays:
        with at(f"layer {number}"):
            return Table(arrays[f"inputs{number}"], arrays[f"tables{number}"])
    given = [name for name in OF_CONVOLUTIONS if f"{name}{number}" in arrays]
    settings = {name: arrays[f"{name}{number}"].tolist() for name in given}
    weights = arrays[f"weights{number}"]
    return Convolution(weights, **settings) if settings else weights
