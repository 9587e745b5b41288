"""Made-up images, and the samples most likely to show a fault, for testing hardware."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from xnorforge.model.blocks import blocks
from xnorforge.model.golden import Codes, Evaluator
from xnorforge.model.network import ClassHead, Integers, Network, Reals
from xnorforge.model.windows import Image

# The golden model is so much quicker than a simulator that it can try several for each.
CANDIDATES = 8
MOST_PRODUCTS, MOST_CODES = 1 << 35, 1 << 23


def telling_images(network: Network, count: int, seed: int = 0) -> Codes:
    """Codes that give many different answers. A class is one that a small fault may change."""
    if not isinstance(network.head, ClassHead):
        return _pictures(network, count, seed)
    affordable = min(MOST_PRODUCTS // network.synapses, MOST_CODES // network.widths[0])
    codes = _pictures(network, max(count, min(CANDIDATES * count, affordable)), seed)
    return most_telling(network, codes, count)


def most_telling(network: Network, codes: Codes, count: int) -> Codes:
    """So many of the samples. If there are classes, those that each class wins most narrowly."""
    head = network.head
    if not isinstance(head, ClassHead):
        return codes[:count]
    run = Evaluator(network)
    dots = [run.products[-1](run.layers(part)) for _, part in blocks(codes, max(network.widths))]
    return codes[_narrow_wins_first(np.concatenate(dots) * head.scales + head.offsets)[:count]]


def _narrow_wins_first(scores: Reals) -> Integers:
    """An order of the samples in which the classes take turns."""
    leads = np.ptp(np.sort(scores)[:, -2:], axis=1)
    narrowest = np.argsort(leads, kind="stable")
    counters = defaultdict[int, Iterator[int]](itertools.count)
    turns = [next(counters[winner]) for winner in scores[narrowest].argmax(axis=1).tolist()]
    return narrowest[np.argsort(turns, kind="stable")]


def _pictures(network: Network, count: int, seed: int) -> Codes:
    random, levels = np.random.default_rng(seed), network.encoder.levels.count
    codes = np.empty((count, network.widths[0]), np.int32)
    for row in codes:
        row[:] = (_picture(network.images[0], random) * levels).clip(0, levels - 1).ravel()
    return codes + getattr(network.encoder, "lowest", 0)


def _picture(image: Image, random: np.random.Generator) -> Reals:
    """Mostly from 0 to 1. To a trained network all noise looks alike, so it has patches too."""
    picture = np.full(image, random.random())
    for _ in range(3):
        tall, wide = (int(size ** random.random()) for size in image[:2])
        rows, columns = np.arange(image.height) // tall, np.arange(image.width) // wide
        patches = random.normal(0, random.random() / 3, (rows[-1] + 1, columns[-1] + 1, image[2]))
        picture += patches[rows][:, columns]
    picture += random.normal(0, random.random() / 4, image)
    return picture
