from dataclasses import replace

import numpy as np
import pytest

from bench.designs import random_network
from tests.constructions.cases import all_inputs
from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.constructions import (
    fixed_point_head,
    from_table,
    weight_bits,
    with_binary_outputs,
)
from xnorforge.model.network import CutEncoder, Levels, Network

INPUTS = all_inputs(8)


@pytest.mark.parametrize("tolerance", [10, 0.3, 1e-3, 1e-9])
def test_the_fixed_point_bound_is_the_worst_error_and_the_width_is_the_least(tolerance):
    weights = np.random.default_rng(0).normal(size=(3, 8)) * [[1], [0.01], [0]]
    head, bound = fixed_point_head(weights, [1, 2, 3], tolerance)
    answers = golden.predict(Network(CutEncoder(np.full((8, 1), 0.5)), (), head), INPUTS)
    error = abs(answers - ((2 * INPUTS - 1) @ weights.T + [1, 2, 3])).max()
    assert error == pytest.approx(bound, abs=1e-14) and bound <= tolerance
    assert (head.weights % 2 == 1).all()
    assert weight_bits(fixed_point_head(weights, [1, 2, 3], 0.999 * bound)[0]) > weight_bits(head)


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("tolerance", [2, 0.1, 0.01])
def test_binary_outputs_stay_within_their_bound(outputs, tolerance):
    weights = np.random.default_rng(outputs).normal(size=(outputs, 8))
    head, _ = fixed_point_head(weights, np.ones(outputs), 1e-6)
    network = replace(random_network((8, 20, 8), "bits"), head=head)
    built = with_binary_outputs(network, tolerance)
    head = built.network.head
    assert (abs(head.weights) == 1).all() and len(set(head.scales)) == 1
    error = abs(golden.predict(built.network, INPUTS) - golden.predict(network, INPUTS)).max()
    assert 0 < error <= built.error_bound + 1e-12
    assert built.error_bound <= min(tolerance, 8 * head.scales[0] / (2 if outputs == 1 else 1))


def test_a_table_of_whole_numbers_converts_exactly():
    values = np.random.default_rng(0).integers(0, 8, 16)
    built = with_binary_outputs(from_table(all_inputs(4), values).network, 0)
    assert golden.predict(built.network, all_inputs(4))[:, 0].tolist() == values.tolist()


def test_weights_of_zero_convert_to_a_constant():
    network = replace(random_network((8, 8), "bits"), head=fixed_point_head([0] * 8, 3, 0)[0])
    assert (golden.predict(with_binary_outputs(network, 0).network, INPUTS) == 3).all()


def test_what_cannot_be_converted_is_refused():
    with pytest.raises(InputError, match="real outputs"):
        with_binary_outputs(random_network((8, 8, 2)), 1)
    values = np.random.default_rng(0).normal(size=256)
    with pytest.raises(InputError, match="more than 65,536 neurons"):
        with_binary_outputs(from_table(INPUTS, values).network, 1e-6)


def test_binary_outputs_of_a_layer_with_several_levels():
    network = random_network((8, 20, 2), "values", weight_bits=3, levels=Levels(0, 1, 8))
    built = with_binary_outputs(network, 20)
    error = abs(golden.predict(built.network, INPUTS) - golden.predict(network, INPUTS)).max()
    assert 0 < error <= built.error_bound <= 20
