"""From a source to a network that has been checked against it."""

import logging
import math
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model.encoding import as_samples
from xnorforge.model.folding import fold
from xnorforge.model.folding.check import Agreement, compare
from xnorforge.model.folding.ending import Folded
from xnorforge.model.folding.inputs import InputRange, fold_inputs
from xnorforge.model.folding.probes import encoded, probes
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.importers import rounding
from xnorforge.model.importers.head_bits import with_fewest_bits
from xnorforge.model.importers.options import ImportOptions
from xnorforge.model.importers.ranges import as_rows
from xnorforge.model.network import IntegerEncoder, Network

# A graph that shrinks its inputs this much does its own scaling of pixels.
PIXEL_GAIN = 1 / 32

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Imported:
    """A network, and how it was folded. A native file has no source, so no `folded`."""

    network: Network
    folded: Folded | None = None

    def compare(self, data: ArrayLike | None = None) -> Agreement | None:
        """The link from the source to the golden model, on `data` or on random inputs."""
        if self.folded is None:
            return None
        if data is None:
            return compare(self.folded, probes(self.folded))
        batches = encoded(self.network, as_samples(self.network, data))
        return compare(replace(self.folded, network=self.network), batches)


def import_source(source: Source, options: ImportOptions, scale_is_known: bool = False) -> Imported:
    find_range = cache(partial(options.find_range, math.prod(source.input_shape)))
    folded = fold(source, options.choices, find_range)
    _require_faithful(folded)
    network = folded.network
    if not (scale_is_known or _scales_itself(folded)):
        network = replace(network, input_scale=None)
    network = options.applied(network)
    as_used = replace(folded, network=network)
    if folded.rounder and not (options.input_range and options.input_bits):
        _require_harmless_rounding(as_used, options, find_range())
    if (shorter := with_fewest_bits(as_used, options)) is not as_used:
        _require_faithful(shorter)
        layers, head = shorter.network.layers, shorter.network.head
        folded, network = shorter, options.applied(replace(network, layers=layers, head=head))
    if folded.head_bits and options.data is None:
        log.warning(
            "%s is rounded to %d bits, and no data was given to measure what that changes",
            source.stages[-1].name,
            folded.head_bits,
        )
    return Imported(network, folded)


def _require_faithful(folded: Folded) -> None:
    if fault := compare(folded, probes(folded)).fault:
        raise refusal(
            f"we cannot reproduce this model: {fault} of the import check",
            "try another exporter or format, and report the model to us",
        )


def _require_harmless_rounding(
    folded: Folded, options: ImportOptions, span: InputRange | None
) -> None:
    source, encoder = folded.hidden.source, folded.rounder
    assert encoder
    if options.data is not None:
        rows = as_rows(options.data, encoder.features)
    elif options.input_range:
        rows = rounding.random_rows(*options.input_range, encoder.features)
    else:
        whole = source.whole_inputs
        assert whole
        rows = rounding.random_rows(whole.lowest, whole.highest, encoder.features).round()
    rounding.require_few_changes(folded, rows, not options.input_range, options.data is None)
    # With fewer rows, every answer is already the source's.
    if span and span.narrowest is not None and len(rows) >= rounding.ONE_IN:
        narrowest = replace(span, usual=span.narrowest)
        finer, _ = fold_inputs(source, lambda: narrowest, options.input_bits)
        if isinstance(finer, IntegerEncoder) and (finer.step != encoder.step).any():
            other = options.applied(fold(source, options.choices, lambda: narrowest).network)
            rounding.require_same_answers(folded.network, other, rows)


def _scales_itself(folded: Folded) -> bool:
    encoder, inputs = folded.network.encoder, folded.body.values[0]
    if folded.source.input_type.kind in "iu":
        return True
    if not isinstance(encoder, IntegerEncoder) or encoder.cuts is not None:
        return False
    gains = abs(inputs.step[folded.source.feature_channels] / encoder.step)
    return bool(np.median(gains[gains != 0]) <= PIXEL_GAIN)
