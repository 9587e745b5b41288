"""Planning for convolutional networks."""

import json

import pytest

from bench.cnns import busy_share, random_cnn
from bench.designs import random_network
from bench.images import Conv, image_network, odd_network, square
from xnorforge.base.errors import CheckError, InputError
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.estimate import estimate, spare_registers
from xnorforge.compiler.families import DEVICES
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.planner import choose_outline
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.stages import Engine, Fold, Scanner, Unrolled
from xnorforge.model.windows import Axis, Image, Pool, Window

UP5K, ECP5 = DEVICES["up5k"], DEVICES["ecp5-25"]
VALID, HALVE = square(3), (Pool(square(2, 2)),)
LAYERS = [Conv(32, VALID), *(Conv(channels, VALID, HALVE) for channels in (64, 128, 64)), Conv(256)]
LIGHT = image_network(Image(32, 32, 3), LAYERS, 10, bits=8)
SMALL = image_network(Image(6, 7, 2), [Conv(4, VALID), Conv(5)], 3)


@pytest.mark.parametrize(("device", "cycles"), [(ECP5, 5400), (UP5K, 111_000)])
def test_the_benchmark_keeps_its_cycles_within_the_chip(device, cycles):
    chosen = choose_outline(LIGHT, Target(device))
    assert chosen.cycles_per_inference <= cycles
    assert chosen.brams <= device.brams
    assert chosen.sprams <= device.sprams
    assert spare_registers(chosen) < device.luts
    assert busy_share(LIGHT, chosen) > 0.7


@pytest.mark.parametrize("seed", range(24))
def test_any_network_gets_a_plan_for_any_cycles_that_its_windows_allow(seed):
    network = odd_network(seed)
    fastest = choose_outline(network, Target(DEVICES["ecp5-85"])).cycles_per_inference
    for cycles in (fastest, 7 * fastest, 10**7):
        assert choose_outline(network, Target(cycles=cycles)).cycles_per_inference <= cycles


def test_each_goal_wins_at_its_own_measure():
    network, goals = random_cnn(5, 60_000), ("throughput", "latency", "area")
    quick, prompt, small = (choose_outline(network, Target(UP5K, goal=goal)) for goal in goals)
    assert quick.cycles_per_inference <= prompt.cycles_per_inference < small.cycles_per_inference
    assert prompt.latency_cycles <= quick.latency_cycles
    assert estimate(small).luts < estimate(quick).luts / 3


def test_bounds_on_cells_and_blocks_hold():
    chosen = choose_outline(LIGHT, Target(ECP5, max_cells=6000, max_brams=40))
    assert estimate(chosen).luts < 6000
    assert chosen.brams <= 40


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        (Target(DEVICES["hx1k"]), "memory is short: the weights take 234,848 bits"),
        (Target(ECP5, max_brams=20), "block RAM is short"),
        (Target(ECP5, max_cells=900), "logic is short"),
        (Target(ECP5, cycles=1500), "out of reach"),
        (Target(ECP5, cycles=1000), "one pixel a clock, and an image has 1,024"),
    ],
)
def test_a_network_that_does_not_fit_is_refused_with_the_cause(target, complaint):
    with pytest.raises(CheckError, match=complaint):
        choose_outline(LIGHT, target)


def test_memory_grows_with_the_lines_of_an_image_and_not_with_its_height():
    def line_bits(height, width):
        window = VALID if height > 1 else Window(Axis(), Axis(3))
        network = image_network(Image(height, width, 2), [Conv(4, window), Conv(1, window)], 2)
        plan = Plan("ecp5-85", (Scanner.of([Fold(4), Fold(1), Fold(2)]),))
        placed = compile_network(network, plan).outline.memories
        return sum(
            m.memory.width * m.memory.depth for m in placed if m.name < "2" and "lines" in m.name
        )

    assert line_bits(30, 30) == line_bits(300, 30) <= 6 * 8 * 32
    assert line_bits(1, 20_000) < 6 * 20_000 / 8


@pytest.mark.parametrize(
    ("stages", "complaint"),
    [
        (lambda: [Engine(layers=3, simd=8)], "one scanner must take"),
        (lambda: [Scanner.of([Fold(4)]), Unrolled(layers=2)], "one scanner must take"),
        (lambda: [Scanner.of([Fold(4), Fold(5)]), Scanner.of([Fold(3)])], "one scanner must take"),
        (lambda: [Scanner(layers=3, folds=(Fold(4),))], "each layer needs one Fold"),
        (lambda: [Scanner.of([Fold(4, pe=0), Fold(5), Fold(3)])], "pe must be a whole"),
        (lambda: [Scanner.of([Fold(4, down=2), Fold(5), Fold(3)])], "layer 1, down and across"),
        (lambda: [Scanner.of([Fold(5), Fold(5), Fold(3)])], "word exceeds"),
        (lambda: [Scanner.of([Fold(4), Fold(2, burst=2), Fold(3)])], "layer 2, burst must divide"),
        (lambda: [Scanner.of([Fold(4, lanes=6), Fold(5), Fold(3)])], "lanes exceeds"),
        (lambda: [Scanner.of([Fold(2, pe=3), Fold(5), Fold(3)])], "pe exceeds"),
        (lambda: [Scanner.of([Fold(4), Fold(5), Fold(2)])], "must be one word"),
        (lambda: [Scanner.of([Fold(4, holds=True), Fold(5), Fold(3)])], "a held window"),
        (lambda: [Scanner.of([Fold(4), Fold(5, spram=True), Fold(3)])], "has no SPRAM"),
    ],
)
def test_a_plan_that_breaks_a_rule_is_refused_with_it(stages, complaint):
    with pytest.raises(InputError, match=complaint):
        compile_network(SMALL, Plan("hx8k", tuple(stages())))


def test_a_network_that_fits_only_below_its_bound_is_planned():
    point, whole = square(1), Pool(Window(Axis(1), Axis(5003)), "sum")
    signal = image_network(Image(1, 5003, 2), [Conv(5, point), Conv(8, point, (whole,))], 4)
    assert choose_outline(signal, Target(UP5K)).brams <= UP5K.brams


def test_a_scanner_takes_no_network_without_an_image():
    with pytest.raises(InputError, match="one scanner must take"):
        compile_network(random_network((8, 3)), Plan("up5k", (Scanner.of([Fold(3)]),)))


def test_a_plan_comes_back_from_its_json():
    plan = choose_outline(LIGHT, Target(UP5K)).plan
    assert Plan.from_dict(json.loads(json.dumps(plan.to_dict()))) == plan
