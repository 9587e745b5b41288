"""Networks given as plain arrays."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from xnorforge.model.folding.refusal import refusal
from xnorforge.model.importers.convolution import Convolution as Convolution
from xnorforge.model.importers.decisions import BatchNorm as BatchNorm
from xnorforge.model.importers.decisions import Decision
from xnorforge.model.importers.decisions import Popcount as Popcount
from xnorforge.model.importers.imported import Imported, import_source
from xnorforge.model.importers.options import ImportOptions
from xnorforge.model.importers.sparse import sparse_network
from xnorforge.model.importers.weighted import SIGN, Given, Inputs, weighted_source
from xnorforge.model.network import Network, Table
from xnorforge.model.reading import reading


def from_arrays(
    weights: Sequence[ArrayLike | Convolution | Table],
    thresholds: Sequence[Decision] | None = None,
    input_threshold: ArrayLike | BatchNorm | None = 0,
    *,
    biases: Sequence[ArrayLike | None] | None = None,
    input_norm: BatchNorm | None = None,
    levels: Sequence[ArrayLike | None] | None = None,
    input_levels: ArrayLike = SIGN,
    input_shape: Sequence[int] | None = None,
    channels_last: bool = False,
    **options: Any,
) -> Network:
    """A network from one matrix of weights for each layer, with a row for each neuron.

    A neuron's sum is its dot product plus any bias. It fires when that is above its threshold, or
    as its `BatchNorm` or `Popcount` says. The last layer's scores are `sum - threshold` or the
    batch norm's output. The inputs pass through any `input_norm`, and then `input_threshold`
    makes them signs in the same way; with None the first layer takes them as numbers.

    A layer with `levels` gives one of those in place of a sign. With a row of thresholds for each
    neuron, that is level k when its sum is above k of them. Otherwise it is the level nearest to
    its score, or with only two levels the higher when it fires. `input_levels` does the same for
    the inputs.

    A `Convolution`, or just its weights, may stand for a matrix. Samples then have `input_shape`,
    and they and the flattened maps have their channels first, unless `channels_last`.

    A `Table` may stand for one too, with None for its thresholds. Before a first layer of tables,
    `input_threshold` may have a row of cuts for each feature.

    `options` are those of `load_model`.
    """
    settings = ImportOptions(**options)
    with reading("from_arrays", "arrays of numbers"):
        inputs = Inputs(input_norm, input_threshold, input_levels, input_shape, channels_last)
        layers = given_layers(weights, thresholds, biases, levels)
        return import_arrays(layers, inputs, settings, scale_is_known=True).network


def given_layers(
    weights: Sequence[ArrayLike | Convolution | Table],
    thresholds: Sequence[Decision] | None,
    biases: Sequence[ArrayLike | None] | None,
    levels: Sequence[ArrayLike | None] | None,
) -> list[Given | Table]:
    def for_each(what: str, entries: Sequence[Any] | None) -> Sequence[Any]:
        entries = [None] * len(weights) if entries is None else entries
        if len(entries) != len(weights) or not len(weights):
            raise refusal(
                f"{len(weights)} layers of weights have {len(entries)} of {what}",
                "give an entry for each layer, or None where it has none",
            )
        return entries

    are_tables = [isinstance(layer, Table) for layer in weights]
    if thresholds is None and not all(are_tables[:-1]):
        raise refusal("the hidden layers have no thresholds", "give an entry for each layer")
    others = map(for_each, ("thresholds", "biases", "levels"), (thresholds, biases, levels))
    layers: list[Given | Table] = []
    for layer, *rest in zip(weights, *others, strict=True):
        if isinstance(layer, Table) and any(each is not None for each in rest):
            raise refusal(
                f"layer {len(layers)} is a table, which has no thresholds, biases or levels",
                "give None for them",
            )
        layers.append(layer if isinstance(layer, Table) else Given(layer, *rest))
    return layers


def import_arrays(
    layers: Sequence[Given | Table],
    inputs: Inputs,
    options: ImportOptions,
    scale_is_known: bool = False,
) -> Imported:
    weighted = [layer for layer in layers if isinstance(layer, Given)]
    if len(weighted) < len(layers) or options.groups:
        return Imported(sparse_network(layers, inputs, options, scale_is_known))
    source = weighted_source(weighted, inputs, options.head == "bits")
    return import_source(source, options, scale_is_known)
