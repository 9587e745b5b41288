import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bench.designs import HEADS, random_bits, random_codes, random_network
from xnorforge.compiler.lowering import lower
from xnorforge.compiler.ports import Ports
from xnorforge.model.golden import evaluate
from xnorforge.model.levels import bit_width
from xnorforge.model.network import BitsHead, CutEncoder, Layer, Levels, Network


@st.composite
def networks(draw):
    widths = draw(st.lists(st.integers(1, 40), min_size=2, max_size=4))
    seed, depth = draw(st.integers(0, 1000)), len(widths) - 1
    few_bits = draw(st.sampled_from([{}, random_bits(depth, seed), {"levels": Levels(-4, 3, 5)}]))
    encoder = draw(st.none() | st.integers(1, 16)), draw(st.booleans())
    return random_network(widths, draw(st.sampled_from(HEADS)), *encoder, seed, **few_bits)


@given(networks(), st.booleans(), st.booleans())
def test_planes_of_signs_give_the_golden_answers_within_their_widths(network, any_weights, shared):
    ports, codes = Ports.of(network, 2), random_codes(network, 50)
    levels = codes - ports.lowest
    for layer in lower(network, any_weights):
        layer, readout = layer.with_shared_sum if shared else layer, layer.readout
        planes = [levels[:, None] >> n & 1 for n in reversed(range(layer.input_planes))]
        scores = layer.biases
        for shift, weight_plane, input_plane, adds_sum in layer.terms:
            x = planes[input_plane]
            matches = (x == layer.weights[weight_plane]).sum(axis=2) + adds_sum * (x == 0).sum(2)
            scores = scores + (matches << shift + 1)
        assert (layer.floors <= scores - layer.biases).all()
        assert (scores - layer.biases <= layer.floors + layer.span).all()
        reached = scores[..., None]
        if layer.staircases:
            gaps, inverted = map(np.array, zip(*layer.staircases, strict=True))
            assert 0 <= gaps.min() <= gaps.max() < 1 << layer.gap_width
            reached = reached + 2 * gaps.cumsum(axis=1)
            levels = ((reached < 0) ^ inverted[:, None]).sum(axis=2)
        lowest = 0 if readout.kind == "class" else -(1 << readout.width - 1)
        assert lowest <= reached.min() <= reached.max() < lowest + (1 << readout.width)
    answers = {
        "bits": levels,
        "values": scores >> readout.dropped,
        "class": scores.argmax(axis=1)[:, None],
    }
    assert np.array_equal(answers[readout.kind], evaluate(network, codes))
    assert readout.output_width == ports.output_width


@pytest.mark.parametrize(
    ("weight_bits", "planes"), [(1, 1), ("ternary", 2), (2, 2), ("narrow 3", 3), (4, 4), (8, 8)]
)
def test_weights_take_as_many_planes_as_they_have_bits(weight_bits, planes):
    network = random_network((200, 30, 3), "bits", weight_bits=weight_bits)
    assert [len(layer.with_shared_sum.weights) for layer in lower(network)] == [planes] * 2


# The ends of each format's range, and their neighbours.
EDGES = sorted({sign * (2**n + d) for n in range(9) for d in (-1, 0, 1) for sign in (-1, 1)})


@given(st.lists(st.tuples(*[st.sampled_from(EDGES)] * 2), min_size=1, max_size=3))
@example([(1, -1), (0, 1)])
@example([(-4, 3), (4, -3)])
@example([(0, 1), (-1, 0)])
@example([(0, 0)])
def test_the_model_counts_the_planes_that_a_hidden_layer_gets(rows):
    weights = np.array(rows)
    layer = Layer(weights, np.zeros((len(rows), 1), int))
    (lowered,) = lower(Network(CutEncoder(np.zeros((2, 1))), (layer,), BitsHead()))
    assert len(lowered.with_shared_sum.weights) == bit_width(weights)
