"""A foreign model does not say whether it wants pixels as 0..255, 0..1 or -1..1. Never guess."""

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.blocks import blocks
from xnorforge.model.input_range import FEWEST_ROWS, OVERRIDE, SMALLEST_IMAGE
from xnorforge.model.network import Network
from xnorforge.model.reading import Array

# Data that is scaled or standardised is never cut this high.
LOWEST_RAW_CUT = 2
LOWEST_WHITE = 17


def require_known_scale(network: Network, data: Array) -> None:
    """Refuse what may be raw pixels, unless the scale is set or the model shows that it is 1."""
    if network.input_scale is not None:
        return
    _, cut, turn = _cuts(network)
    if top := _top_of_raw_pixels(data, cut):
        white = 100 if top == 100 else 255 if top <= 255 else 65535
        unit = f"`--input-scale 1/{white}` if it was trained on 0..1"
        centred = f"`--input-scale 2/{white} --input-offset -1` if it was trained on -1..1"
        first, second = (centred, unit) if cut is not None and cut < 0.25 else (unit, centred)
        raise InputError(
            f"the data holds whole numbers up to {top}, and the model does not say what range it "
            f"expects{turn}. Give {first}, {second}, or `--input-scale 1` to change nothing"
        )


def require_both_sides(network: Network, data: Array) -> None:
    """Without a scale, refuse samples that differ but cross none of the model's cuts."""
    if network.input_scale is not None or len(data) < FEWEST_ROWS or data.size < SMALLEST_IMAGE:
        return
    cuts, cut, turn = _cuts(network)
    # Bytes that stay below a cut among bytes are dark images.
    if cut is None or (cut >= LOWEST_RAW_CUT and data.dtype == np.uint8):
        return
    if _is_one_sided(data, cuts):
        likely = "255" if cut >= LOWEST_RAW_CUT else "2 --input-offset -1"
        raise InputError(
            f"the data runs from {data.min():g} to {data.max():g}, which all looks the same to "
            f"the model{turn}. Give the scale that it was trained with, such as "
            f"`--input-scale {likely}`; {OVERRIDE}"
        )


def _cuts(network: Network) -> tuple[Array, float | None, str]:
    """The encoder's cuts, the middle one, and that in words."""
    cuts = np.ravel([] if network.encoder.cuts is None else network.encoder.cuts)
    cuts = cuts[np.isfinite(cuts)]
    if not cuts.size:
        return cuts, None, ""
    cut = float(np.median(cuts))
    return cuts, cut, f" (its inputs turn at {round(cut, 3) + 0:g})"


def _top_of_raw_pixels(data: Array, cut: float | None) -> int | None:
    """The largest value, if the data looks like pixels that this model may not take as they are."""
    if data.dtype == np.uint16 and (cut or 0) < 256 and data.max() > 255:
        return int(data.max())
    if cut is not None and cut >= LOWEST_RAW_CUT:
        return None
    top = 0
    for _, block in blocks(data):
        if not 0 <= block.min() <= block.max() <= 255:
            return None
        if block.dtype.kind == "f" and (block != np.rint(block)).any():
            return None
        top = max(top, int(block.max()))
    if data.dtype == np.uint8:
        return top if top > 1 else None
    is_small_table = cut is None and data[0].size < SMALLEST_IMAGE
    return None if top < LOWEST_WHITE or is_small_table else top


def _is_one_sided(data: Array, cuts: Array) -> bool:
    """Whether the data varies, yet crosses none of the cuts."""
    low, high = np.inf, -np.inf
    for _, block in blocks(data):
        low, high = min(low, float(block.min())), max(high, float(block.max()))
        if high > cuts.min() and low <= cuts.max():
            return False
    return low < high
