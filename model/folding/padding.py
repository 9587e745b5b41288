"""Levels for a convolution's inputs on which its padding is one integer, for every channel."""

from dataclasses import replace

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.folding.multiples import as_multiples, snapped
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.values import Values
from xnorforge.model.network import SIGNS, CutEncoder, Encoder, IntegerEncoder, Levels, Reals
from xnorforge.model.reading import Array

# An input's step is split into at most this many, which costs four bits. With more, any padding
# would fit by chance.
MOST_PARTS = 16


def padded_outputs(outputs: Reals, padding: Array) -> list[Values]:
    """For a layer with a column of `outputs` for each neuron: with one step, and with their own.

    A neuron that is stuck keeps a step, since the padding beside it differs from it.
    """
    offsets, choices = (outputs - padding).T, []
    for rows in (offsets.reshape(1, -1), offsets):
        whole, unit, found = as_multiples(rows)
        if not found.all():
            continue
        whole, unit = whole.astype(np.int64), np.resize(unit, len(offsets))
        lowest, step = whole.min(), max(1, np.gcd.reduce(whole - whole.min(), axis=None))
        count = max(2, int(np.ptp(whole) // step) + 1)
        if count == 2 and step <= 2:
            fill, half = int(-2 * lowest // step - 1), unit * step / 2
            choices.append(Values(padding - half * fill, half, SIGNS, stuck=fill, fill=fill))
        elif count <= limits.LEVELS:
            choices.append(Values(padding.astype(np.float64), unit, Levels(lowest, step, count)))
    return choices


def padded_inputs(encoder: Encoder, values: Values, stage: Stage) -> tuple[Encoder, Values] | None:
    """The same encoder if that will do, or one with finer or shifted codes, or None."""
    if stage.padding is None:
        return encoder, values
    if not values.live.all():
        return None
    fills = _fills(values, stage.padding)
    if _are_whole(fills) and np.ptp(fills) == 0:
        return encoder, replace(values, fill=int(fills[0]))
    if isinstance(encoder, CutEncoder):
        if encoder.zero_until is not None:
            return None
        cuts, bits = encoder.cuts, Levels(0, 1, 2)
        encoder = IntegerEncoder(1, False, cuts[:, 0] - 0.5, np.ones(len(cuts)), cuts=cuts)
        values = Values(values.origin - values.step, 2 * values.step, bits)
    first = values.of(np.array(values.levels.lowest))
    for parts in range(1, MOST_PARTS + 1):
        finer = replace(values, origin=first, step=values.step / parts)
        if _are_whole(fills := _fills(finer, stage.padding)):
            return _recoded(encoder, finer, parts, fills.astype(np.int64))
    return None


def uneven_padding(reader: Stage) -> InputError:
    return refusal(
        f"{reader.name}: its padding does not fall on the steps of the levels that it reads",
        "retrain without the padding, or with the quantiser directly before this layer",
    )


def _fills(values: Values, padding: Array) -> Reals:
    size = (abs(padding) + abs(values.origin) + values.detour) / values.step
    return snapped((padding - values.origin) / values.step, size)


def _are_whole(fills: Reals) -> bool:
    """And small enough for that to mean something: any huge float is whole."""
    return bool(((fills == np.rint(fills)) & (abs(fills) <= 1 << limits.INPUT_BITS)).all())


def _recoded(
    encoder: IntegerEncoder, finer: Values, parts: int, fills: Array
) -> tuple[Encoder, Values] | None:
    """Codes lie `parts` apart, and each channel's start where all the fills become the same."""
    starts, span = fills.max() - fills, parts * (finer.levels.count - 1)
    highest = int(starts.max()) + span
    if highest >> limits.INPUT_BITS:
        return None
    cuts, step = encoder.cuts, encoder.step / parts
    if cuts is not None:
        each = np.broadcast_to(cuts, (len(starts), cuts.shape[1])) if starts.any() else cuts
        ends = zip(starts, starts.max() - starts, strict=True)
        cuts = np.stack(
            [
                np.pad(row.repeat(parts), widths, constant_values=(-np.inf, np.inf))
                for row, widths in zip(each, ends, strict=False)
            ]
        )
    origin = encoder.origin + encoder.step * encoder.lowest - step * starts
    encoder = IntegerEncoder(highest.bit_length(), False, origin, step, encoder.rounding, cuts)
    levels = encoder.levels if cuts is None else Levels(0, 1, highest + 1)
    origin = finer.origin - finer.step * starts
    return encoder, replace(finer, origin=origin, levels=levels, fill=int(fills.max()))
