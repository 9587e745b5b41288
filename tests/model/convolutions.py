"""Random networks with convolutions and pools."""

import random
from dataclasses import replace

import numpy as np

from bench.designs import _random_thresholds, _random_weights, random_bits, random_network
from xnorforge.base.errors import InputError
from xnorforge.model.network import SIGNS, Layer
from xnorforge.model.windows import Axis, Image, Pool, Window

KERNEL, HALVING = Window(Axis(3), Axis(3)), Pool(Window(Axis(2, 2), Axis(2, 2)))


def assemble(
    image, convolutions, dense, head="class", bits=None, seed=0, weight_bits=1, levels=SIGNS
):
    """Each convolution is its filters, window, fill and pools."""
    rng = np.random.default_rng(seed)
    encoder = random_network([image.size, 1], bits=bits, signed=seed % 2 == 1).encoder
    layers, read, reads = [], image, encoder.levels
    for filters, window, fill, pools in convolutions:
        weights = _random_weights(rng, (filters, window.taps * read.channels), weight_bits)
        thresholds = _random_thresholds(rng, weights, reads, levels)
        layers.append(Layer(weights, thresholds, levels, window, fill, tuple(pools)))
        read, reads = layers[-1].images(read)[-1], layers[-1].pooled_levels
    rest = random_network([read.size, *dense], head, seed=seed)
    return replace(rest, encoder=encoder, layers=(*layers, *rest.layers), image=image)


def stack(image, shape, head="class", **choices):
    """A shape such as "c8 p f10": 3x3 convolutions, 2x2 max pools and dense layers."""
    convolutions, dense = [], []
    for word in shape.split():
        if word == "p":
            convolutions[-1][-1].append(HALVING)
        elif word[0] == "c":
            convolutions.append((int(word[1:]), KERNEL, 0, []))
        else:
            dense.append(int(word[1:]))
    return assemble(image, convolutions, dense, head, **choices)


def drawn_network(seed, head="class"):
    draw = random.Random(seed)

    def window(padding):
        sizes = (1, 3), (1, 2), (1, 2), (0, padding), (0, padding)
        return Window(*(Axis(*(draw.randint(*size) for size in sizes)) for _ in range(2)))

    def pool(filters):
        if draw.random() < 0.3:
            return Pool(window(0), "sum")
        minima = np.array([draw.random() < 0.5 for _ in range(filters)])
        return Pool(window(1), minima=draw.choice([None, minima]))

    def convolution():
        filters = draw.randint(1, 6)
        pools = [pool(filters) for _ in range(draw.choice([0, 1, 1, 2]))]
        return filters, window(2), draw.randint(-1, 1), pools

    choices = {name: each[0] for name, each in random_bits(1, seed).items()}
    while True:
        image = Image(draw.choice([1, 7, 10]), draw.randint(5, 12), draw.randint(1, 4))
        convolutions = [convolution() for _ in range(draw.randint(1, 2))]
        bits = draw.choice([None, 3, 8])
        try:
            return assemble(image, convolutions, [5], head, bits, seed, **choices)
        except InputError:
            continue  # A window did not fit its image.
