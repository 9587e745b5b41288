"""Networks with every kind of encoder, and the values that are hardest for each."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from bench.designs import random_network
from bench.images import Conv, image_network, square
from xnorforge.model.network import CutEncoder, IntegerEncoder
from xnorforge.model.windows import Image

FEATURES = 6
RANDOM = np.random.default_rng(0)
CUTS = np.sort(RANDOM.normal(0, 2, (FEATURES, 5)), axis=1)
ODD_CUTS = np.array([[-np.inf], [np.inf], [0.0], [5e-324], [1e-40], [-1e300]])
ORIGINS, STEPS = RANDOM.normal(0, 1, FEATURES), RANDOM.normal(0, 0.3, FEATURES)
ZEROS, ONES = np.zeros(FEATURES), np.ones(FEATURES)

ENCODERS = {
    "one cut": CutEncoder(np.full((FEATURES, 1), 0.2)),
    "thermometer": CutEncoder(CUTS[[0, 1, 0, 2, 3, 1]].astype(np.float32)),
    "odd cuts": CutEncoder(ODD_CUTS),
    "zeros": CutEncoder(CUTS[:, 1:3], CUTS[:, 1:3] + [0.25, 0]),
    "shared levels": IntegerEncoder(3, True, ZEROS, ONES, cuts=CUTS[:1]),
    "own levels": IntegerEncoder(3, False, ZEROS, ONES, cuts=CUTS.round()),
    "halves": IntegerEncoder(4, True, ZEROS, ONES / 2),
    "own steps": IntegerEncoder(3, False, ORIGINS, STEPS, "approximate"),
    "exact": IntegerEncoder(4, True, ZEROS, np.array([1, 1, -1, 0.1, 1, 1]), "exact"),
    "wide halves": IntegerEncoder(16, True, ZEROS, ONES / 2),
    "wide steps": IntegerEncoder(12, False, ORIGINS, STEPS, "approximate"),
    "wide exact": IntegerEncoder(16, False, ZEROS, np.array([1, 1, -1, 0.1, 1, 1]), "exact"),
}
SCALES = {
    "unscaled": (None, 0),
    "bytes": (Fraction(1, 255), 0),
    "falling": (Fraction(-7, 3), Fraction(1, 10)),
}


def dense(encoder, scale=None, offset=0, head="class"):
    network = random_network((encoder.width, 9, 5), head)
    return replace(
        network, encoder=encoder, input_scale=scale, input_offset=Fraction(offset), any_range=True
    )


def image(channels_first, bits, cuts=1):
    """Each feature is cut in its own way, so that one taken for another shows."""
    network = image_network(Image(4, 3, 3 * cuts), [Conv(2, square(2))], 4, "values", bits, True)
    random, features = np.random.default_rng(1), 4 * 3 * 3
    encoder = CutEncoder(random.normal(0, 1, (features, cuts)))
    if bits:
        encoder = IntegerEncoder(bits, True, random.normal(0, 1, features), np.ones(features))
    return replace(network, encoder=encoder, channels_first=channels_first, any_range=True)


def turning_points(network):
    """Near where each feature's code changes, by plain algebra. A row for each feature."""
    encoder = network.encoder
    if encoder.cuts is None:
        ends = np.array([[encoder.lowest], [encoder.highest]]) + np.arange(-3, 4)
        codes = np.append(ends, np.arange(-2, 3))[:, None] + [0, 0.5, 1e-6, -1e-6]
        seen = encoder.origin[:, None] + np.outer(encoder.step, codes)
    else:
        zeros = getattr(encoder, "zero_until", None)
        seen = np.hstack([encoder.cuts, *([] if zeros is None else [zeros])]).astype(np.float64)
        seen = np.broadcast_to(seen, (encoder.features, seen.shape[1]))
    return (seen - float(network.input_offset)) / float(network.input_scale or 1)


def hard_values(network, kind):
    """For each feature, the values of this type on both sides of each turn, and the extremes."""
    points = turning_points(network)
    if np.issubdtype(kind, np.integer):
        ends = np.iinfo(kind)
        near = np.hstack([np.rint(points) + step for step in (-1, 0, 1)])
        extremes = [ends.min, ends.max, 0, 1]
        near = near.clip(ends.min, ends.max)
    else:
        ends, sides = np.finfo(kind), [points.clip(np.finfo(kind).min, np.finfo(kind).max)]
        sides = [sides[0].astype(kind)]
        for _ in range(3):
            sides = [np.nextafter(sides[0], ends.min), *sides, np.nextafter(sides[-1], ends.max)]
        near = np.hstack(sides)
        extremes = [ends.min, ends.max, 0.0, -0.0, ends.smallest_subnormal, -ends.tiny]
        extremes += [np.nan, np.inf, -np.inf]
    return np.hstack([near, np.tile(extremes, (len(near), 1))]).astype(kind)
