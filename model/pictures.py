"""Made-up images, for testing the hardware of a convolutional network."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from xnorforge.model.blocks import pieces
from xnorforge.model.golden import Codes, Evaluator
from xnorforge.model.network import ClassHead, Network, Reals
from xnorforge.model.windows import Image

# The golden model is so much quicker than a simulator that it can try several for each.
CANDIDATES = 8
MOST_PRODUCTS, MOST_CODES = 1 << 35, 1 << 23


def telling_images(network: Network, count: int, seed: int = 0) -> Codes:
    """Codes that give many different answers. For a class, a small fault is likely to change it."""
    random, run, head = np.random.default_rng(seed), Evaluator(network), network.head
    affordable = min(MOST_PRODUCTS // network.synapses, MOST_CODES // network.widths[0])
    tried = (
        max(count, min(CANDIDATES * count, affordable)) if isinstance(head, ClassHead) else count
    )
    levels, lowest = network.encoder.levels.count, getattr(network.encoder, "lowest", 0)
    codes = np.empty((tried, network.widths[0]), np.int32)
    for row in codes:
        row[:] = (_picture(network.images[0], random) * levels).clip(0, levels - 1).ravel()
    codes += lowest
    if not isinstance(head, ClassHead):
        return codes

    parts = (run.layers(codes[rows]) for rows in pieces(tried, max(network.widths)))
    scores = np.concatenate([run.products[-1](part) for part in parts]) * head.scales + head.offsets
    leads = np.ptp(np.sort(scores)[:, -2:], axis=1)
    closest = np.argsort(leads, kind="stable")
    classes = scores.argmax(axis=1)[closest]
    # The classes take turns, each with its narrowest wins first.
    counters = defaultdict[int, Iterator[int]](itertools.count)
    turns = [next(counters[answer]) for answer in classes.tolist()]
    return codes[closest[np.argsort(turns, kind="stable")[:count]]]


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
