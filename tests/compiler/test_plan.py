"""Any plan is refused or right."""

import random

import pytest

from bench.bank import compile_bank
from bench.designs import HEADS, random_bits, random_network
from bench.soak import soak
from xnorforge import AxiCore, InputError
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine, Streamed, Unrolled

NETWORK = random_network((16, 6, 10))


def any_design(seed):
    """Its fields are drawn with no thought for the rules."""
    draw = random.Random(seed)
    widths = [draw.randint(1, 14) for _ in range(draw.randint(2, 5))]
    few_bits = random_bits(len(widths) - 1, seed, most=3) if seed % 3 == 0 else {}
    head, bits = draw.choice(HEADS), draw.choice([None, None, 2])
    network = random_network(widths, head, bits, seed=seed, **few_bits)

    def size():
        return draw.choice([1, 1, 1, 2, 2, 3, 4, 5, 6])

    stages, left = [], len(widths) - 1
    while left > 0:
        layers, simd = draw.randint(1, left), draw.choice([2, 3, 4, 6, 10])
        sizes = {name: size() for name in ("lanes", "head_pe", "drain", "head_drain")}
        kind = draw.choice([Engine, Engine, Engine, Streamed, Unrolled])
        fields = {
            Engine: {"simd": simd, "pe": draw.randint(1, 9), "adds_sums": seed % 2 == 0, **sizes},
            Streamed: {"simd": simd},
            Unrolled: {},
        }[kind]
        stages.append(kind(layers=layers, **fields))
        left -= layers
    flags = draw.random() < 0.3, draw.random() < 0.2
    return compile_network(network, Plan(draw.choice(["up5k", "ecp5-25"]), tuple(stages), *flags))


def test_any_plan_is_refused_or_exact_in_answers_and_timing():
    cores, seeds = [], range(70)
    for seed in seeds:
        try:
            cores.append(AxiCore(any_design(seed)))
        except InputError as error:
            assert str(error).startswith("cannot build")
    assert 8 < len(cores) < len(seeds) - 8
    for seed, (simulator, image) in enumerate(compile_bank(cores)):
        found = soak(simulator, image, 200, seed)
        assert found["mismatches"] == found["timing faults"] == 0, simulator.design.plan.stages


def test_a_plan_without_its_rule_is_caught(monkeypatch):
    monkeypatch.setattr(Engine, "require", lambda *_: None)
    plan = Plan("up5k", (Engine(layers=2, simd=8, pe=3, head_pe=3),))
    [(simulator, image)] = compile_bank([AxiCore(compile_network(NETWORK, plan))])
    assert soak(simulator, image, 200, 0)["mismatches"] > 0


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Plan("up5k", (Engine(layers=2, simd=8, pe=3, head_pe=3),)), "a power of 2"),
        (lambda: Plan("up5k", (Engine(layers=2, simd=2, pe=3),)), "must fit in a word"),
        (lambda: Plan("up5k", (Engine(layers=2, simd=8, lanes=0),)), "lanes must be a whole"),
        (lambda: Plan("up5k", (Engine(layers=2, simd=8.0),)), "simd must be a whole"),
        (lambda: Plan("hx8k", (Engine(layers=2, simd=8, spram=True),)), "has no SPRAM"),
        (lambda: Plan("up5k", (Engine(simd=8),)), "is for 1 layers, and the network has 2"),
        (lambda: Plan("up5k", (Unrolled(layers=2),), reloadable=True), "not reloadable"),
        (lambda: Plan("up5k", "engine"), "needs a tuple of stages"),
        (lambda: Plan("xc7a35", (Unrolled(layers=2),)), "there is no device 'xc7a35'"),
    ],
)
def test_a_refusal_names_the_rule(make, complaint):
    with pytest.raises(InputError, match=complaint):
        compile_network(NETWORK, make())


def test_a_plan_comes_back_from_its_dict():
    plan = Plan("up5k", (Streamed(simd=8), Engine(simd=4, pe=2, spram=True)), True, max_brams=3)
    assert Plan.from_dict(plan.to_dict()) == plan


def test_later_layers_reuse_the_lane_memory_of_earlier_ones():
    network = random_network((8, *[32] * 10, 3))
    plan = Plan("up5k", (Engine(layers=11, simd=2, pe=2),), low_latency=True)
    design = compile_network(network, plan)
    (lane,) = (each.memory for each in design.outline.memories if each.name == "lane")
    assert lane.depth < 10 * 32 // 2
    [(simulator, image)] = compile_bank([AxiCore(design)])
    assert soak(simulator, image, 50, 0)["mismatches"] == 0
