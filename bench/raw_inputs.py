"""Random encoders, and a random design's twin that has one on the chip. The tests share them."""

import random
from dataclasses import replace
from fractions import Fraction

import numpy as np

from xnorforge.compiler.design import Design, compile_network
from xnorforge.compiler.stages import Streamed
from xnorforge.model.network import CutEncoder, Encoder, IntegerEncoder, Network, Reals
from xnorforge.model.raw_format import RawOptions

INPUT_SCALES = (Fraction(1), Fraction(1), Fraction(1, 255), Fraction(-2, 255), Fraction(1, 10))


def with_raw_inputs(design: Design, seed: int) -> Design:
    """The same layers and nearly the same plan, behind another encoder."""
    draw, (first, *rest) = random.Random(seed), design.plan.stages
    network = with_random_encoder(design.network, seed)
    if isinstance(first, Streamed) and design.ports.planes > 1:
        first = Streamed(simd=network.widths[0] + network.widths[0] % 2)
    is_exact = getattr(network.encoder, "rounding", None) == "exact"
    scale = 1 if is_exact else 64 * abs(float(network.input_scale or 1))
    options = [RawOptions(), RawOptions(), RawOptions(12), RawOptions(21), RawOptions(9, scale)]
    plan = replace(design.plan, stages=(first, *rest), raw_inputs=draw.choice(options))
    return compile_network(network, plan)


def raw_widths(design: Design) -> list[int | None]:
    """Some widths of stream that hold a beat of raw inputs."""
    least = design.ports.word_width
    return [None, None, least, least + 8, 2 * least, 4 * least]


def with_random_encoder(network: Network, seed: int) -> Network:
    """It gives as many codes, of the same levels. Its features are alike, or each has its own.

    Nearly all its cuts lie within the reach of bytes, or the answers would hardly vary.
    """
    draw, rng, old = random.Random(seed), np.random.default_rng(seed), network.encoder
    codes = network.image.channels if network.image else old.width
    thermometer = draw.choice([k for k in range(1, 25) if codes % k == 0])
    features = old.width // thermometer if isinstance(old, CutEncoder) else old.width
    kinds = draw.choice([1, features, codes * features // old.width])
    scale = draw.choice(INPUT_SCALES)
    low = 0 if scale == Fraction(1, 255) else draw.choice([0, -0.75])

    def repeated(rows: Reals) -> Reals:
        return rows[np.arange(features) % len(rows)]

    def cuts(count: int) -> Reals:
        rises = rng.uniform(0.2, 1, (kinds, count + 1)).cumsum(axis=1)
        return repeated(low + 1.05 * rises[:, :-1] / rises[:, -1:])

    encoder: Encoder
    if isinstance(old, CutEncoder):
        encoder = CutEncoder(cuts(thermometer))
    elif (kind := draw.choice(["cuts", "line", "exact"])) == "cuts":
        encoder = replace(old, cuts=cuts(max(1, old.levels.count - draw.randint(1, 2))))
    elif kind == "line":
        steps = repeated(rng.uniform(0.9, 1.1, kinds)) / old.levels.count
        encoder = IntegerEncoder(old.bits, old.signed, low - old.lowest * steps, steps)
    else:
        return replace(network, encoder=replace(old, rounding="exact"))
    return replace(network, encoder=encoder, input_scale=scale, input_offset=Fraction(scale < 0))
