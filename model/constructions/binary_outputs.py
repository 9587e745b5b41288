"""Trading real output weights for copies of neurons, so that every weight is ±1."""

from dataclasses import replace

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.constructions.fixed_point import Construction, require_tolerance
from xnorforge.model.network import Integers, Layer, Network, Reals, ValueHead

MOST_COPIES = 1 << 16


def with_binary_outputs(network: Network, tolerance: float) -> Construction:
    """The same values within `tolerance` on every input, from ±1 weights and one scale a.

    A neuron with output weight v becomes round(|v| / a) copies, each weighted sign(v). The scale
    is the largest whole fraction of the largest weight for which the errors add up to no more
    than the tolerance.
    """
    head = network.head
    if not isinstance(head, ValueHead) or not network.layers or network.tables:
        raise InputError(
            "only a network with a hidden layer, real outputs and no tables can be converted"
        )
    require_tolerance(tolerance)
    real = head.weights * head.scales[:, None]
    largest = abs(real).max() or 1.0
    largest_input = network.input_levels[-1].largest
    bound = abs(real).sum(axis=1).max() * largest_input
    for parts in range(1, MOST_COPIES + 1):
        scale = largest / parts
        copies, sums = _count_copies(real / scale)
        if copies.sum() > MOST_COPIES:
            break
        errors = abs(real - sums * scale).sum(axis=1) * largest_input
        if errors.max() <= tolerance:
            copied = _copy_neurons(network, copies, sums, scale, head.offsets)
            return Construction(copied, float(errors.max()))
        bound = min(bound, errors.max())
    raise InputError(
        f"a tolerance of {tolerance:g} needs more than {MOST_COPIES:,} neurons in the last hidden "
        f"layer; the best bound within that size is {bound:.3g}"
    )


def _count_copies(weights: Reals) -> tuple[Integers, Integers]:
    """Each neuron's copies, and what each output's ±1 weights on those copies add up to.

    An output that needs fewer copies than another cancels the spare ones in pairs.
    """
    copies = np.rint(abs(weights).max(axis=0))
    if not copies.any():
        copies[0] = 2
    positives = np.rint((weights + copies) / 2).clip(0, copies)
    return copies.astype(np.int64), (2 * positives - copies).astype(np.int64)


def _copy_neurons(
    network: Network, copies: Integers, sums: Integers, scale: float, offsets: Reals
) -> Network:
    *earlier, last = network.layers
    assert isinstance(last, Layer)
    original = np.arange(len(copies)).repeat(copies)
    copy_number = np.arange(len(original)) - (copies.cumsum() - copies)[original]
    signs = np.where(copy_number < ((sums + copies) // 2)[:, original], 1, -1)
    return replace(
        network,
        layers=(*earlier, Layer(last.weights[original], last.thresholds[original], last.levels)),
        head=ValueHead(signs, np.full(len(signs), scale), offsets),
    )
