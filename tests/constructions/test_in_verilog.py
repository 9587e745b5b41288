"""The Verilog's own integers, decoded, against the table or the function that was asked for."""

import numpy as np
import pytest

from tests.constructions.cases import SQUARE, all_inputs, grid, saddle
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.planning.planner import choose_plan
from xnorforge.compiler.planning.target import Target
from xnorforge.model import golden
from xnorforge.model.constructions import approximate, from_table, with_binary_outputs
from xnorforge.model.training import Settings, train
from xnorforge.sim.bulk import run_samples
from xnorforge.sim.simulator import Simulator


def answers_in_verilog(network, data):
    design = compile_network(network, choose_plan(network, Target(cycles=2000)))
    simulator = Simulator.of(AxiCore(design))
    codes = golden.encode(network, data)
    raw = run_samples(simulator, codes).answers
    np.testing.assert_array_equal(raw, golden.evaluate(network, codes))
    return golden.decode(network, raw)


@pytest.mark.parametrize("bits", [1, 2, 5, 8])
def test_a_random_table_on_every_input(bits):
    inputs, values = all_inputs(bits), np.random.default_rng(bits).normal(size=(2**bits, 1))
    network = from_table(inputs, values, tolerance=1e-3).network
    assert abs(answers_in_verilog(network, inputs) - values).max() <= 1e-3


def test_a_function_of_two_real_inputs_on_a_dense_grid():
    network, points = approximate(saddle, SQUARE, 8**0.5, 0.25).network, grid(SQUARE, 101)
    assert abs(answers_in_verilog(network, points)[:, 0] - saddle(*points.T)).max() <= 0.25


def test_a_trained_regression_with_binary_output_weights():
    points = grid(SQUARE, 20)
    network = train(points, np.sin(points), Settings((16,), bits=8, epochs=50)).network
    binary = with_binary_outputs(network, 0.1).network
    assert abs(answers_in_verilog(binary, points) - golden.predict(network, points)).max() <= 0.1
