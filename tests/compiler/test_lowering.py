import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.designs import HEADS, random_codes, random_network
from xnorforge.compiler.lowering import lower
from xnorforge.compiler.ports import Ports
from xnorforge.model.golden import evaluate

networks = st.builds(
    random_network,
    widths=st.lists(st.integers(1, 40), min_size=2, max_size=4),
    head=st.sampled_from(HEADS),
    bits=st.none() | st.integers(1, 16),
    signed=st.booleans(),
    seed=st.integers(0, 1000),
)


@given(networks, st.booleans())
def test_planes_of_signs_give_the_golden_answers_within_their_widths(network, any_weights):
    ports, codes = Ports.of(network, 2), random_codes(network, 50)
    planes = [(codes - ports.lowest) >> n & 1 for n in reversed(range(ports.planes))]
    for layer in lower(network, any_weights):
        scores = layer.biases + sum(
            (planes[t.input_plane][:, None] == layer.weights[t.weight_plane]).sum(axis=2)
            << t.shift + 1
            for t in layer.terms
        )
        readout = layer.readout
        lowest = 0 if readout.kind == "class" else -(1 << readout.width - 1)
        assert lowest <= scores.min() <= scores.max() < lowest + (1 << readout.width)
        planes = [scores < 0]
    answers = {
        "bits": scores < 0,
        "values": scores >> readout.dropped,
        "class": scores.argmax(axis=1)[:, None],
    }
    assert np.array_equal(answers[readout.kind], evaluate(network, codes))
    assert readout.output_width == ports.output_width
