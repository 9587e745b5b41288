"""The C of a core whose encoder is on the chip."""

import numpy as np
import pytest

from tests.c.harness import Model, pointer
from tests.c.networks import ENCODERS, SCALES, dense, hard_values, image
from tests.c.test_model import accepted_row
from xnorforge import AxiCore, InputError, compile_model, encode
from xnorforge.compiler.export.c.cores import core_sources
from xnorforge.model.encoding import raster_order

pytestmark = pytest.mark.filterwarnings("ignore:overflow")

CASES = {
    "one cut": (dense(ENCODERS["one cut"], *SCALES["bytes"]), {}),
    "thermometer": (dense(ENCODERS["thermometer"]), {"raw_bits": 13}),
    "falling": (dense(ENCODERS["thermometer"], *SCALES["falling"]), {}),
    "levels that no integer has": (dense(ENCODERS["halves"]), {"raw_scale": 1}),
    "codes themselves": (dense(ENCODERS["wide halves"]), {}),
    "channels first": (image(True, 3), {"raw_bits": 10}),
}


def compiled(case):
    network, options = CASES[case]
    design = compile_model(network, cycles=3000, raw_inputs=True, **options)
    core = AxiCore(design, "net", width=40)
    return core, Model(core_sources(core), network)


def inputs_in(samples, ports):
    """By the layout of docs/raw-inputs.md."""
    bits = np.unpackbits(samples, axis=1, bitorder="little")[:, : ports.padded_bits]
    return ports.codes_in(bits.reshape(-1, ports.word_width)[:, : ports.pixel_bits])


@pytest.mark.parametrize("case", CASES)
def test_each_value_becomes_a_raw_input_with_its_own_codes(case):
    core, model = compiled(case)
    design, network, outcomes = core.design, model.network, set()
    for feature, values in enumerate(hard_values(network, np.float64)[::5]):
        rows = np.tile(accepted_row(network, np.float64), (len(np.unique(values)), 1))
        rows[:, 5 * feature] = np.unique(values)
        for row, status, sample in zip(rows, *model.encode(rows), strict=True):
            outcomes.add(model.Status(status).name)
            if status:
                with pytest.raises(InputError):
                    design.encode(row)
            else:
                codes = design.feed.codes(inputs_in(sample[None], core.ports))
                np.testing.assert_array_equal(codes, encode(network, row))
    assert ("NO_CODE" in outcomes) == (case == "levels that no integer has")


@pytest.mark.parametrize("case", CASES)
def test_a_sensors_integers_go_as_they_are_but_never_wrap_round(case):
    core, model = compiled(case)
    format, random = core.design.feed.format, np.random.default_rng(0)
    reach = 2 << format.bits
    for raw in random.integers(-reach, reach, (30, model.network.encoder.features), np.int32):
        sample = np.zeros(model.sample_bytes, np.uint8)
        model.call("pack", pointer(raw), pointer(sample))
        held = raw.clip(format.lowest, format.highest)[raster_order(model.network)]
        assert sample.tobytes() == core.ports.pack(held[None]).tobytes()
