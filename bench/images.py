"""Random convolutional networks, and random scanners for them. The tests share them."""

import random
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from bench.designs import HEADS, WeightBits, random_bits, random_encoder, random_weights
from xnorforge.compiler.design import Design, compile_network
from xnorforge.compiler.lowering import Affine, lower, with_weights
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.pruning import prune
from xnorforge.compiler.stages import Engine, Fold, Scanner, Stage, Unrolled
from xnorforge.compiler.stages.scanner.folds import Folded, Scanned
from xnorforge.model.golden import Evaluator
from xnorforge.model.network import (
    SIGNS,
    BitsHead,
    ClassHead,
    Layer,
    Levels,
    Network,
    ValueHead,
    Weights,
)
from xnorforge.model.windows import Axis, Image, Pool, Window

# Thresholds are set among the sums of this many random images, so that every layer stays lively.
CALIBRATION_IMAGES = 12


class Conv(NamedTuple):
    """A layer to draw weights for. With no window it is dense."""

    channels: int
    window: Window | None = None
    pools: tuple[Pool, ...] = ()
    fill: int = 0
    weight_bits: WeightBits = 1
    levels: Levels = SIGNS


def square(kernel: int, stride: int = 1, padding: int = 0) -> Window:
    axis = Axis(kernel, stride, 1, padding, padding)
    return Window(axis, axis)


def image_network(
    image: Image,
    layers: Sequence[Conv],
    outputs: int,
    head: str = "class",
    bits: int | None = None,
    signed: bool = False,
    seed: int = 0,
) -> Network:
    """Its inputs have `bits` bits, or are signs."""
    rng, encoder = np.random.default_rng(seed), random_encoder(image.size, bits, signed)
    made: list[Layer] = []

    def network(last: Weights) -> Network:
        ending = ValueHead(last.astype(np.int64), np.ones(len(last)), np.zeros(len(last)))
        return Network(encoder, tuple(made), ending, image=image)

    reads, levels = image, encoder.levels
    codes = rng.integers(0, levels.count, (CALIBRATION_IMAGES, image.size))
    values, codes = levels.lowest + levels.step * codes, codes + getattr(encoder, "lowest", 0)
    for number, spec in enumerate([*layers, Conv(outputs)]):
        window = spec.window or Window.covering(reads)
        shape = spec.channels, window.taps * reads.channels
        weights = random_weights(rng, shape, spec.weight_bits)
        patches = window.patches(values.reshape(-1, *reads), spec.fill).reshape(-1, shape[1])
        sums = patches.astype(np.float32) @ weights.T.astype(np.float32)
        if number == len(layers) and head != "bits":
            break
        # A pool takes the best of several, so it needs a higher bar to stay undecided.
        taps = prod(pool.window.taps for pool in spec.pools if pool.kind == "max")
        shares = np.sort(rng.uniform(0.25, 0.75, spec.levels.count - 1)) ** (1 / taps)
        falls = spec.pools[0].minima if spec.pools else None
        high, low = (np.quantile(sums, q, axis=0).T for q in (shares, 1 - shares[::-1]))
        thresholds = high if falls is None else np.where(falls[:, None], low, high)
        thresholds = np.floor(thresholds + rng.uniform(-1, 1, (spec.channels, 1))).astype(np.int64)
        made.append(Layer(weights, thresholds, spec.levels, spec.window, spec.fill, spec.pools))
        reads, levels = made[-1].images(reads)[-1], made[-1].pooled_levels
        so_far = Evaluator(network(np.ones((1, reads.size), np.int8)))
        values = levels.lowest + levels.step * so_far.layers(codes).astype(np.int64)
    if head == "bits":
        return Network(encoder, tuple(made), BitsHead(), image=image)
    if head == "values":
        return network(weights * rng.integers(1, 4, shape))
    scales = rng.integers(5, 12, outputs) if head == "scaled class" else np.ones(outputs, int)
    offsets = -np.round(sums.mean(axis=0) * scales).astype(np.int64)
    return Network(encoder, tuple(made), ClassHead(weights, scales, offsets), image=image)


def odd_network(seed: int, weights_seed: int | None = None) -> Network:
    """A tiny one, with any kernels, strides, dilations, padding and pools, and odd sizes."""
    draw = random.Random(seed)
    is_signal = seed % 4 == 3
    sides = (1, draw.randint(9, 150)) if is_signal else (draw.randint(3, 11), draw.randint(3, 12))
    reads = image = Image(*sides, draw.choice([1, 2, 3, 5]))

    def axis(size: int, most_padding: int) -> Axis:
        if size == 1 and draw.random() < 0.9:
            return Axis()
        while True:
            kernel, stride = draw.choice([1, 2, 2, 3, 3, 3, 4]), draw.choice([1, 1, 1, 2, 2, 3])
            most = min(most_padding, kernel) * (draw.random() < 0.6)
            dilation = draw.choice([1, 1, 1, 2])
            drawn = Axis(kernel, stride, dilation, draw.randint(0, most), draw.randint(0, most))
            if drawn.outputs(size) > 0 and (most_padding > 1 or drawn.inside(size).any(1).all()):
                return drawn

    def pool(channels: int) -> Pool:
        minima = np.array([draw.random() < 0.4 for _ in range(channels)])
        window = Window(axis(reads.height, 1), axis(reads.width, 1))
        return Pool(window, minima=draw.choice([None, minima]))

    convolutions, dense = draw.choice([1, 2, 2, 3]), draw.choice([0, 0, 1])
    few_bits = random_bits(convolutions + dense, seed, 3)
    layers = []
    for number in range(convolutions + dense):
        layer = Conv(draw.choice([2, 3, 4, 6, 7, 9]))
        if number < convolutions:
            window, pools = Window(axis(reads.height, 3), axis(reads.width, 3)), []
            reads = window.over(reads, layer.channels)
            if draw.random() < 0.45:
                pools.append(pool(layer.channels))
                reads = pools[-1].over(reads)
            if number == convolutions - 1 and draw.random() < 0.25:
                pools.append(Pool(Window.covering(reads), "sum"))
            layer = Conv(layer.channels, window, tuple(pools), draw.choice([0, 0, -1, 1]))
        if seed % 3 == 2:
            layer = layer._replace(**{name: each[number] for name, each in few_bits.items()})
        layers.append(layer)
    head, bits = HEADS[seed // 4 % len(HEADS)], draw.choice([None, None, 1, 3, 8])
    outputs, signed = draw.choice([2, 5, 6]), draw.random() < 0.5
    return image_network(image, layers, outputs, head, bits, signed, weights_seed or seed)


def random_scanner_design(seed: int) -> Design:
    draw, network = random.Random(seed), odd_network(seed)
    layers, after = with_weights(lower(network)), list[Stage]()
    if layers[-1].geometry is None and draw.random() < 0.4:
        layers, after = layers[:-1], [draw.choice([Unrolled(), Engine(simd=4)])]
    stages = (Scanner.of(_random_folds(draw, layers)), *after)
    reloadable = all(stage.can_reload for stage in stages) and draw.random() < 0.15
    # The folds are for the pruned layers, and a reloadable design is not pruned.
    reloadable &= prune(network).network.widths == network.widths
    plan = Plan(draw.choice(["up5k", "ecp5-25"]), stages, reloadable=reloadable)
    return compile_network(network, plan)


def _random_folds(draw: random.Random, layers: Sequence[Affine]) -> list[Fold]:
    folds: list[Fold] = []
    for layer in layers:
        scanned = Scanned.of(layer, layer is layers[-1])
        word_in = folds[-1].word if folds else scanned.geometry.image.channels
        kernel = scanned.geometry.window.rows.kernel, scanned.geometry.window.columns.kernel
        while True:
            word = draw.choice([layer.neurons, draw.randint(1, layer.neurons)])
            down, across = (draw.choice([min(k, 4), draw.randint(1, min(k, 4))]) for k in kernel)
            sizes = draw.randint(1, 6), draw.randint(1, 4), down, across, draw.randint(1, 3)
            fold = Fold(word, *sizes, holds=draw.random() < 0.7, wide_pools=draw.random() < 0.4)
            if Folded(scanned, fold, word_in).fault is None:
                break
        folds.append(fold)
    return folds
