"""The contents of the memories of a scanner's stations."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from xnorforge.compiler.stages import arrays
from xnorforge.compiler.stages.arrays import ABSENT, in_order, padded
from xnorforge.compiler.stages.scanner.folds import Folded
from xnorforge.compiler.stages.scanner.stations import column_kinds_of_lanes
from xnorforge.compiler.stages.stage import Roms
from xnorforge.hw.memory import pack
from xnorforge.hw.pipeline import address_width
from xnorforge.hw.scanner.shapes import ConvolverShape
from xnorforge.model.network import Integers
from xnorforge.model.windows import Pool


def convolver_roms(folded: Folded, shape: ConvolverShape) -> Roms:
    """The widths are the shape's, which a reloaded layer may not fill."""
    layer, geometry, width = (
        folded.scanned.layer,
        folded.scanned.geometry,
        shape.array.columns[0].width,
    )
    words, neurons = arrays.weight_words(layer, _inputs(folded)), _neurons(folded)
    rows = words[:, neurons].swapaxes(2, 3).reshape(shape.rows, -1)
    roms = {"weights": arrays.as_integers(rows), "terms": list(_terms(shape))}

    biases = layer.biases.reshape(-1, layer.neurons) - arrays.excess(layer, words, geometry.fill)
    gaps = np.zeros((*biases.shape, 1 << address_width(shape.thresholds)), np.int64)
    if layer.staircases:
        steps, inverted = (np.array(each) for each in zip(*layer.staircases, strict=True))
        gaps[..., : shape.thresholds] = steps.reshape(*biases.shape, -1)
        # Half the range turns the sign over.
        biases += inverted.reshape(biases.shape).astype(np.int64) << width
    row_kinds, lanes = len(geometry.row_kinds.inside), folded.fold.lanes
    met = dict(zip(shape.borders.tables, column_kinds_of_lanes(geometry, lanes), strict=True))
    for table, column_kinds in met.items():
        kinds = [column * row_kinds + row for column in column_kinds for row in range(row_kinds)]
        entries = biases[kinds][:, neurons].reshape(-1, folded.fold.pe)
        wholes, odds = arrays.fields(entries >> 1, width), arrays.fields(entries, 1)
        roms[f"biases{table}"] = [
            pack(shape.bias_fields, {"biases": whole, "odd_biases": odd})
            for whole, odd in zip(wholes, odds, strict=True)
        ]
        by_row = gaps[kinds][:, neurons].swapaxes(2, 3).reshape(-1, folded.fold.pe)
        roms[f"gaps{table}"] = arrays.fields(by_row, shape.gap_width)
    return roms


def pooler_roms(pool: Pool, channels: int, word: int) -> Roms:
    minima = np.zeros(channels, bool) if pool.minima is None else pool.minima
    return {"minima": arrays.as_integers(minima[in_order(channels, word)])}


def _inputs(folded: Folded) -> Integers:
    """The input at each bit of each step of a term."""
    fold, geometry = folded.fold, folded.scanned.geometry
    channels, kernel = (
        in_order(geometry.image.channels, folded.word_in),
        geometry.window.columns.kernel,
    )
    taps = np.arange(geometry.window.taps).reshape(
        -1, fold.down, kernel // fold.across, fold.across
    )
    at_once = taps.swapaxes(1, 2).reshape(-1, 1, fold.down * fold.across, 1)
    inputs = np.where(
        channels[:, None] == ABSENT, ABSENT, at_once * geometry.image.channels + channels[:, None]
    )
    return padded(inputs.reshape(folded.term_steps, -1), folded.simd)


def _neurons(folded: Folded) -> Integers:
    """The neuron in each column of each pass. Spare columns repeat the last, and lose any tie."""
    fold, layer = folded.fold, folded.scanned.layer
    bursts = padded(in_order(layer.neurons, fold.burst * fold.word), folded.burst_passes * fold.pe)
    # Values shift into the answer from its low end.
    return bursts.reshape(-1, fold.pe)[:: -1 if layer.readout.kind == "values" else 1]


def _terms(shape: ConvolverShape) -> Iterator[int]:
    for before, term in pairwise([shape.terms[0], *shape.terms]):
        entry = {
            "plane": term.input_plane,
            "double": term.shift < before.shift,
            "adds_sum": term.adds_sum,
            "row": term.weight_plane * shape.passes * shape.term_steps,
        }
        yield pack(shape.term_fields, entry)
