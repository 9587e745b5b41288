"""What our rounding of float inputs may do to the answers, unless the user chose all of it."""

from collections.abc import Iterator

import numpy as np

from xnorforge.model import golden
from xnorforge.model.blocks import pieces
from xnorforge.model.encoding import in_raster_order, scaled
from xnorforge.model.folding.checker import Checker
from xnorforge.model.folding.ending import Folded
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.importers.ranges import cell
from xnorforge.model.network import IntegerEncoder, Network
from xnorforge.model.reading import Array

# Rounding may change one answer in this many.
ONE_IN = 200
RANDOM_ROWS = 4096
RANDOM_VALUES = 1 << 22


def random_rows(low: float, high: float, features: int) -> Array:
    """What stands in for the data when only its range is known."""
    count = min(RANDOM_ROWS, RANDOM_VALUES // features)
    return np.random.default_rng(0).uniform(low, high, (count, features))


def require_few_changes(folded: Folded, rows: Array, range_is_ours: bool, random: bool) -> None:
    """Refuse if too many answers differ from the source's, or any for a range that we chose."""
    checker, changes = Checker(folded), 0
    for start, features, codes, clipped in _rounded(folded.network, rows):
        changed = checker.changed_by_encoder(features, codes)
        changes += int(changed.sum())
        if range_is_ours and (spoilt := clipped & changed[:, None]).any():
            row, column = np.argwhere(spoilt)[0]
            raise refusal(
                f"{cell(rows, start + row, column)} lies far outside the other rows, and clipping "
                "it to their range changes its answer",
                f"mend or remove the row, or give a range that holds it: {_range_flag(rows)}",
            )
    if changes * ONE_IN > len(rows):
        assert folded.rounder
        measured = (
            "on random inputs" if random else f"on data from {rows.min():g} to {rows.max():g}"
        )
        raise refusal(
            f"rounding the float inputs to {folded.rounder.bits} bits changes {changes} of "
            f"{len(rows)} answers {measured}, which is more than 1 in {ONE_IN}",
            "remove any outliers, narrow --input-range or raise --input-bits; giving both of "
            "those flags accepts the loss",
        )


def require_same_answers(network: Network, without_one_row: Network, rows: Array) -> None:
    """Refuse if the finer steps that the data would get but for one row give another answer."""
    both = zip(_rounded(network, rows), _rounded(without_one_row, rows), strict=True)
    for (start, _, codes, _), (_, _, finer, clipped) in both:
        differs = golden.evaluate(network, codes) != golden.evaluate(without_one_row, finer)
        if (changed := differs.any(axis=1) & ~clipped.any(axis=1)).any():
            raise refusal(
                "one row more or less could halve the step that the inputs are rounded to, and "
                f"that would change the answer to row {start + changed.argmax() + 1}",
                f"fix the range, as with {_range_flag(rows)}",
            )


def _rounded(network: Network, rows: Array) -> Iterator[tuple[int, Array, Array, Array]]:
    """For each run of rows: its start, its features, their codes, and which were clipped."""
    encoder = network.encoder
    assert isinstance(encoder, IntegerEncoder)
    for piece in pieces(len(rows), max(network.widths)):
        features = scaled(network, rows[piece])
        nearest = np.rint((features - encoder.origin) / encoder.step)
        codes = nearest.clip(encoder.lowest, encoder.highest)
        yield (
            piece.start,
            features,
            in_raster_order(network, codes.astype(np.int32)),
            codes != nearest,
        )


def _range_flag(rows: Array) -> str:
    return f"--input-range {rows.min():g},{rows.max():g}"
