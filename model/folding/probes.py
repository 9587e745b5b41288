"""Inputs for the checks against the source, as batches of features with their codes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xnorforge.model.blocks import pieces
from xnorforge.model.encoding import code_blocks, scaled
from xnorforge.model.folding.ending import Folded
from xnorforge.model.network import CutEncoder, Network
from xnorforge.model.reading import Array

PROBES = 512
FEWEST_PROBES = 16
PROBE_VALUES, PROBE_SYNAPSES = 1 << 20, 1 << 32


class Batch(NamedTuple):
    """Flat rows of features as the source sees them, and the codes that the hardware takes."""

    features: Array
    codes: Array


def encoded(network: Network, samples: Array) -> Iterator[Batch]:
    """The user's samples."""
    start = 0
    for codes in code_blocks(network, samples):
        block = samples[start : start + len(codes)].reshape(len(codes), -1)
        for rows in pieces(len(codes), max(network.widths)):
            yield Batch(scaled(network, block[rows]), codes[rows])
        start += len(codes)


def probes(folded: Folded) -> Iterator[Batch]:
    """Seeded random features that reach every code."""
    network, rng = folded.network, np.random.default_rng(0)
    encoder = network.encoder
    affordable = min(PROBE_VALUES // encoder.features, PROBE_SYNAPSES // network.synapses)
    count = min(PROBES, max(FEWEST_PROBES, affordable))
    live = folded.body.values[0].live[folded.source.feature_channels]
    # Each sample has its own density, so that sums spread far beyond their usual range.
    densities = rng.beta(2, 2, (count, 1))
    for rows in pieces(count, max(network.widths)):
        density = densities[rows]
        shape = (len(density), encoder.features)
        if isinstance(encoder, CutEncoder):
            cuts = np.nan_to_num(encoder.cuts[:, 0], posinf=0)
            away = rng.uniform(0.51, 1, shape) * np.maximum(1, abs(cuts) / 100)
            features = cuts + np.where(rng.random(shape) < density, away, -away)
        else:
            fractions = rng.random(shape) ** (1 / density - 1)
            codes = encoder.lowest + np.rint(fractions * (encoder.highest - encoder.lowest))
            features = encoder.origin + encoder.step * codes * live
        yield from encoded(network, features)
