"""Small random designs, of every kind of stage, encoder and head. The tests share them."""

import random
from collections.abc import Sequence

from bench.designs import HEADS, random_bits, random_network, sparsened
from xnorforge.compiler.design import Design, compile_network
from xnorforge.compiler.lowering import Affine, Lowered, Tables, lower, with_weights
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Stage, Streamed, Unrolled
from xnorforge.compiler.stages.unrolled import FORMS as UNROLLED_FORMS

# How a design begins. A joined one has stages of any kind.
FORMS = ("engine", "joined", "streamed", "engine", "unrolled", "joined", "engine")


def random_design(seed: int, small: bool = False, sparse: bool = False, copies: int = 1) -> Design:
    """A `small` one has half the widths and at most three layers, and compiles sooner.

    A `sparse` one has zero weights and tables, and is unrolled in part or in whole.
    """
    draw = random.Random(seed)
    form, head = FORMS[seed % len(FORMS)], HEADS[seed % len(HEADS)]
    form = "unrolled" if sparse and form != "joined" else form
    bits = draw.choice([None, None, None, 1, 3])
    depth = draw.randint(1 if form in ("engine", "unrolled") else 2, 5 - 2 * small)
    # Very narrow layers are rare, as they hide the faults of those before them.
    rare = 0.2 if sparse else 1
    widths = [draw.choices([1, 5, 24, 67], [rare, rare, 4, 4])[0]]
    widths += draw.choices([1, 2, 7, 16, 21, 33], [rare, rare, 4 * rare, 4, 4, 4], k=depth - 1)
    widths.append(draw.choice([1, 2, 5, 10, 13]))
    widths = [-(-width // (1 + small)) for width in widths]
    few_bits = random_bits(depth, seed, draw.choice([2, 3, 8])) if seed % 3 == 2 else {}
    network = random_network(widths, head, bits, draw.random() < 0.5, seed, **few_bits)
    network = sparsened(network, seed, kept=0.5) if sparse else network

    stages = _random_stages(draw, form, lower(network), 20 // (1 + small))
    reloadable = all(stage.can_reload for stage in stages) and draw.random() < 0.2
    device, low_latency = draw.choice(["up5k", "ecp5-25"]), draw.random() < 0.3
    plan = Plan(device, stages, low_latency, reloadable and copies == 1, copies=copies)
    return compile_network(network, plan)


def _random_stages(
    draw: random.Random, form: str, layers: Sequence[Lowered], most_pairs: int
) -> tuple[Stage, ...]:
    stages: list[Stage] = []
    while layers:
        kind, count = "unrolled" if stages else form, len(layers)
        if form == "joined":
            kind = draw.choice(["engine", "engine", "streamed", "unrolled"])
            count = draw.randint(1, count - (not stages))
        simd = 2 * draw.randint(1, most_pairs)
        if kind == "unrolled" or any(isinstance(layer, Tables) for layer in layers[:count]):
            stages.append(Unrolled(layers=count, form=UNROLLED_FORMS[simd // 2 % 3]))
        elif kind == "engine":
            stages.append(_random_engine(draw, with_weights(layers[:count]), simd))
        else:
            stages.append(Streamed(simd=simd))
        layers = layers[stages[-1].layers :]
    return tuple(stages)


def _random_engine(draw: random.Random, layers: Sequence[Affine], simd: int) -> Engine:
    pe, answers = draw.randint(1, 7), layers[-1].readout.kind
    head_width = draw.choice([n for n in (1, 2, 4) if n <= pe])
    head_width = {"bits": pe, "levels": 1}.get(answers, head_width)
    head_drain = draw.randint(1, pe // head_width) if answers == "class" else 1
    return Engine(
        layers=len(layers),
        simd=simd,
        pe=pe,
        lanes=draw.randint(1, 4),
        head_pe=head_width * head_drain,
        drain=max(-(-pe // simd), draw.choice([1, draw.randint(1, pe)])),
        head_drain=head_drain,
        adds_sums=any(layer.format.has_sum for layer in layers) and draw.random() < 0.7,
    )
