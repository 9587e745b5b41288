"""Pruning changes no answer, and what it takes out costs nothing."""

from dataclasses import replace

import numpy as np
import pytest

from bench.designs import HEADS, random_bits, random_codes, random_network, sparsened
from xnorforge import InputError, compile_model
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.pruning import prune
from xnorforge.compiler.stages import Engine, Unrolled
from xnorforge.model.golden import evaluate
from xnorforge.model.network import ClassHead, Layer, Table, ValueHead


def pruned_answers(network, codes):
    small, lacking = prune(network)
    head = small.head
    if isinstance(head, ClassHead):
        small = replace(small, head=replace(head, offsets=head.offsets + head.scales * lacking))
    return evaluate(small, codes) + (lacking if isinstance(head, ValueHead) else 0)


def test_random_networks_keep_every_answer():
    before = after = 0
    for seed in range(200):
        # So few inputs make many neurons constant, equal or opposite.
        few_bits = random_bits(4, seed, 3) if seed % 3 == 2 else {}
        dense = random_network((5, 14, 12, 10, 3), HEADS[seed % 4], seed=seed, **few_bits)
        network = sparsened(dense, seed, kept=0.5) if seed % 5 else dense
        codes = np.arange(32)[:, None] >> np.arange(5) & 1
        assert np.array_equal(pruned_answers(network, codes), evaluate(network, codes)), seed
        before += sum(network.widths)
        after += sum(prune(network).network.widths)
    assert after < 0.8 * before


def with_idle_neurons(network):
    """Its hidden layer gains a copy, a negated copy, two constants and one that nothing reads."""
    (layer,), head = network.layers, network.head
    rows, limits = layer.weights.astype(int), layer.thresholds
    weights = np.vstack([rows, 2 * rows[:1], -rows[1:2], rows[2:4], rows[4:5, ::-1]])
    thresholds = np.vstack([limits, 2 * limits[:1], ~limits[1:2], [[999], [-999], [0]]])
    reads = np.hstack([head.weights, head.weights[:, :2] * [1, -1], [[3, 3, 0]] * 4])
    reads[:, :2] = 0
    return replace(network, layers=(Layer(weights, thresholds),), head=replace(head, weights=reads))


def test_constant_repeated_and_unread_neurons_are_taken_out():
    network = random_network((30, 12, 4), "values", weight_bits="ternary")
    padded, codes = with_idle_neurons(network), random_codes(network, 200)
    assert np.array_equal(evaluate(padded, codes), evaluate(network, codes))
    sizes = [[a.neurons for a in compile_model(n, cycles=50).layers] for n in (network, padded)]
    assert sizes[0] == sizes[1]


def test_repeats_stay_where_merging_would_widen_the_weights():
    network = random_network((30, 12, 4))
    (layer,) = network.layers
    twice = [0, *range(11)]
    repeated = replace(network, layers=(Layer(layer.weights[twice], layer.thresholds[twice]),))
    assert prune(repeated).network.widths == (30, 12, 4)


def test_tables_lose_the_inputs_that_they_ignore_and_then_their_repeats():
    parity, ignoring = [0, 1, 1, 0] * 2, [1, 1, 0, 0, 0, 0, 1, 1]
    tables = Table([[3, 5, 7], [2, 5, 3], [4, 4, 1]], [parity, ignoring, parity])
    network = replace(random_network((8, 3, 2), "values"), layers=(tables,))
    (kept,) = prune(network).network.layers
    assert [set(row) for row in kept.inputs.tolist()] == [{3, 5}]


def test_zero_weights_take_no_cells():
    def cells(inputs):
        network = random_network((40, 16), "bits", weight_bits="ternary")
        weights = np.pad(network.layers[0].weights, ((0, 0), (0, inputs - 40)))
        wide = replace(
            random_network((inputs, 16), "bits"),
            layers=(replace(network.layers[0], weights=weights),),
        )
        return compile_network(wide, Plan("up5k", (Unrolled(form="sparse"),))).estimate.luts

    assert cells(40) == cells(900) > 400


def test_the_planner_unrolls_tables_and_folds_large_layers_on_either_side():
    table = Table([[n, n + 1] for n in range(199)], [[0, 1, 1, 0]] * 199)
    before = random_network((300, 200, 199, 4))
    before = replace(before, layers=(before.layers[0], table))
    after = random_network((200, 199, 200, 4))
    after = replace(after, layers=(table, after.layers[1]))
    for network, kinds in ((before, ["engine", "unrolled"]), (after, ["unrolled", "engine"])):
        assert [s.kind for s in compile_model(network, "icebreaker").plan.stages] == kinds
    with pytest.raises(InputError, match="leave out --reloadable"):
        compile_model(after, "icebreaker", reloadable=True)
    with pytest.raises(InputError, match="only an unrolled stage can compute tables"):
        compile_network(after, Plan("up5k", (Engine(layers=3, simd=2),)))
