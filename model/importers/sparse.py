"""Plain arrays with layers of tables, or with classes that count the ones in their groups.

Tables are exact as they come. Each run of weighted layers between them is folded on its own.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import groupby

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.importers.decisions import BatchNorm
from xnorforge.model.importers.imported import import_source
from xnorforge.model.importers.options import ImportOptions
from xnorforge.model.importers.weighted import SIGN, Given, Inputs, weighted_source
from xnorforge.model.network import BitsHead, ClassHead, CutEncoder, Head, Layer, Network, Table
from xnorforge.model.table import group_weights

SIGN_INPUTS = Inputs(None, 0, SIGN, None, False)


def sparse_network(
    given: Sequence[Given | Table], inputs: Inputs, options: ImportOptions, scale_is_known: bool
) -> Network:
    ends_in_bits = options.groups or options.head == "bits"
    if isinstance(given[-1], Table) and not ends_in_bits:
        raise refusal(
            "the last layer is of tables, which give no scores",
            "give --groups N if each of N classes counts the ones in its group, or --head bits",
        )
    layers: list[Layer | Table] = []
    start: Network | None = None
    head: Head = BitsHead()
    for are_tables, members in groupby(given, lambda layer: isinstance(layer, Table)):
        run = list(members)
        if are_tables:
            layers += [layer for layer in run if isinstance(layer, Table)]
            start = start or _thermometer(inputs, layers[0], options, scale_is_known)
            continue
        gives_bits = bool(ends_in_bits or len(layers) + len(run) < len(given))
        weighted = [layer for layer in run if isinstance(layer, Given)]
        if gives_bits:
            weighted[-1] = _giving_signs(weighted[-1], len(layers) + len(run) - 1)
        source = weighted_source(
            weighted, SIGN_INPUTS if layers else inputs, gives_bits, len(layers)
        )
        own = _options_of_run(options, not layers, gives_bits)
        folded = import_source(source, own, scale_is_known).network
        start, head, layers = start or folded, folded.head, [*layers, *folded.layers]
    assert start
    network = replace(start, layers=tuple(layers), head=head)
    if options.groups:
        network = replace(network, head=_group_head(network.widths[-1], options.groups))
    return options.applied(network)


def _giving_signs(layer: Given, number: int) -> Given:
    """Only which of its two levels it gives counts."""
    if np.shape(SIGN if layer.levels is None else layer.levels) != np.shape(SIGN):
        raise refusal(
            f"layer {number} has the levels {layer.levels}, but its outputs are read as bits",
            "give it two levels",
        )
    return layer._replace(levels=SIGN)


def _options_of_run(options: ImportOptions, is_first: bool, gives_bits: bool) -> ImportOptions:
    """Those about the inputs are for the first layers, and those about the head for the last."""
    if gives_bits:
        options = replace(options, head="bits", head_bits=None, class_names=(), groups=None)
    if is_first:
        return options
    return ImportOptions(
        exact_ties=options.exact_ties, head=options.head, head_bits=options.head_bits
    )


def _thermometer(
    inputs: Inputs, first: Layer | Table, options: ImportOptions, scale_is_known: bool
) -> Network:
    """The network as far as its `first` layer, which reads the features' bits."""
    is_plain = inputs.norm is None and not isinstance(inputs.threshold, BatchNorm | None)
    if not is_plain or not np.array_equal(inputs.levels, SIGN):
        raise refusal(
            "a first layer of tables reads bits, each from a feature and a cut",
            "give the cuts as input_threshold, which is 0 if the features are bits, and give "
            "no input_norm or input_levels",
        )
    if options.input_range or options.input_bits:
        raise refusal("tables read bits, and not numbers", "give no --input-range or --input-bits")
    cuts = np.asarray(inputs.threshold, np.float64)
    shape = tuple(np.ravel(cuts.shape[:1] if inputs.shape is None else inputs.shape).tolist())
    features = math.prod(shape)
    limits.require_within(features, limits.WIDTH, "the number of inputs")
    is_one_each = cuts.size in (1, features)
    if not shape or min(shape) < 1 or not (is_one_each or cuts.shape[:-1] in (shape, (features,))):
        raise refusal(
            f"input_threshold has the shape {cuts.shape}, and input_shape is {inputs.shape}",
            "give a cut or a row of cuts for each feature, or else one cut and input_shape",
        )
    cuts = np.resize(cuts, (features, 1)) if is_one_each else cuts.reshape(features, -1)
    scale = Fraction(1) if scale_is_known else None
    return Network(CutEncoder(cuts), (first,), BitsHead(), scale, input_shape=shape)


def _group_head(bits: int, groups: int) -> ClassHead:
    if bits % groups:
        raise refusal(
            f"the last layer's {bits} outputs do not make {groups} equal groups",
            "give the number of classes as --groups",
        )
    limits.require_within(bits * groups, limits.SYNAPSES, "the number of synapses")
    weights = group_weights(groups, bits // groups)
    return ClassHead(weights, np.ones(groups, np.int64), np.zeros(groups, np.int64))
