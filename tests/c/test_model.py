"""The encoder and the decoder in C, against `encode` and `predict`."""

import ctypes
import re
from dataclasses import replace

import numpy as np
import pytest

from tests.c import harness
from tests.c.harness import Model
from tests.c.networks import ENCODERS, SCALES, dense, hard_values, image
from tests.programs import C_FLAGS
from xnorforge import AxiCore, InputError, compile_model, encode
from xnorforge.base.programs import ProgramError, run
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.host.payloads import pack_samples, unpack_answers
from xnorforge.compiler.export.c import sources
from xnorforge.compiler.export.c.edges import rules_of
from xnorforge.compiler.export.c.packing import Packing
from xnorforge.compiler.export.c.sources import model_sources
from xnorforge.compiler.ports import Ports
from xnorforge.model import example, golden
from xnorforge.model.feed import CODES
from xnorforge.model.inputs import Column
from xnorforge.model.network import CutEncoder

pytestmark = pytest.mark.filterwarnings("ignore:overflow")


def plain_sources(network):
    """With each plane in one beat of 64 bits."""
    packing = Packing(Ports.of(network, 64), 8, 64, 64, answer_bytes=8)
    return model_sources(network, CODES, packing, "net")


def disagreements(network):
    """The hard values for which C does not give the codes, or the refusal, that Python gives."""
    model, ports = Model(plain_sources(network), network), Ports.of(network, 64)
    wrong, outcomes = [], set()
    for kind in harness.ENCODERS:
        for feature, values in enumerate(hard_values(network, kind)):
            values = np.unique(values)
            rows = np.tile(accepted_row(network, kind), (len(values), 1))
            rows[:, feature] = values
            for row, status, sample in zip(rows, *model.encode(rows), strict=True):
                try:
                    wanted = "OK", ports.pack(encode(network, row)).tobytes()
                except InputError as error:
                    wanted = "NOT_FINITE" if "finite" in str(error) else "NO_CODE", b""
                outcomes.add(wanted)
                if (model.Status(status).name, b"" if status else sample.tobytes()) != wanted:
                    wrong.append(row)
    assert len(outcomes) > 4
    return wrong


def accepted_row(network, kind):
    """Near the origin, which exact inputs take, and else above every cut that gives a 0."""
    if isinstance(network.encoder, CutEncoder):
        return np.full(network.encoder.features, 200, kind)
    origin = -float(network.input_offset) / float(network.input_scale or 1)
    return np.full(network.encoder.features, origin).astype(kind)


@pytest.mark.parametrize(
    ("encoder", "scale"),
    [(encoder, scale) for encoder in ENCODERS for scale in ("unscaled", "falling")]
    + [(encoder, "bytes") for encoder in ("one cut", "halves", "wide halves")],
)
def test_codes_and_refusals_are_pythons_on_both_sides_of_every_turn(encoder, scale):
    assert not disagreements(dense(ENCODERS[encoder], *SCALES[scale]))


def test_an_edge_that_is_one_bit_off_is_caught(monkeypatch):
    keys = sources.keys
    monkeypatch.setattr(sources, "keys", lambda edges: keys(edges) - 1)
    assert disagreements(dense(ENCODERS["one cut"], *SCALES["bytes"]))


def test_only_long_tables_give_way_to_arithmetic_and_rows_are_shared():
    rules = {name: rules_of(dense(encoder)) for name, encoder in ENCODERS.items()}
    assert all((each.method == "arithmetic") == ("wide" in name) for name, each in rules.items())
    assert len(rules["thermometer"].rows) == 4
    assert rules_of(example.network()).rows.shape == (1, 1)


PACKED = {
    "bits": dense(ENCODERS["thermometer"], head="bits"),
    "planes": dense(ENCODERS["own steps"], head="values"),
    "signs first": image(True, None),
    "thermometers first": image(True, None, cuts=2),
    "thermometers last": image(False, None, cuts=2),
    "integers first": image(True, 3),
    "integers last": image(False, 3),
}


@pytest.mark.parametrize("case", PACKED)
def test_samples_and_answers_have_the_bytes_of_a_core_and_of_a_link(case):
    network, random = PACKED[case], np.random.default_rng(0)
    data = random.normal(0, 2, (50, network.encoder.features)).astype(np.float32)
    design, codes = compile_model(network, cycles=400), encode(network, data)
    for width in (None, 40):
        core = AxiCore(design, width=width)
        model = Model(model_sources(network, CODES, Packing.of_core(core), "net"), network)
        assert model.encode(data)[1].tobytes() == core.ports.pack(codes).tobytes()
        answers = random.integers(0, 256, (50, model.answer_bytes), np.uint8)
        wanted = golden.decode(network, core.ports.unpack(answers))
        np.testing.assert_array_equal(model.decode(answers), wanted)

    ports, layout = design.ports, Deployment.of(design).layout
    model = Model(model_sources(network, CODES, Packing.of_link(ports, layout), "net"), network)
    # The two fill the bits that the board ignores in different ways.
    ignored = 8 * Packing.of_link(ports, layout).plane_bytes - ports.plane_bits
    ours, theirs = (
        np.delete(
            np.unpackbits(rows.reshape(50, ports.planes, -1), axis=2, bitorder="little"),
            sum(layout.beat_lengths[:-1]) + np.arange(ignored),
            axis=2,
        )
        for rows in (model.encode(data)[1], pack_samples(codes, ports, layout))
    )
    np.testing.assert_array_equal(ours, theirs)
    answers = random.integers(0, 256, (50, model.answer_bytes), np.uint8)
    wanted = golden.decode(network, unpack_answers(answers.tobytes(), ports, layout))
    np.testing.assert_array_equal(model.decode(answers), wanted)


def test_values_are_rounded_as_numpy_rounds_them():
    network, random = dense(ENCODERS["one cut"], head="values"), np.random.default_rng(0)
    scales, offsets = random.normal(size=5).astype(np.float32), random.normal(size=5)
    network = replace(network, head=replace(network.head, scales=scales, offsets=offsets))
    answers = random.integers(0, 256, (200, 8), np.uint8)
    wanted = golden.decode(network, Ports.of(network, 64).unpack(answers))
    np.testing.assert_array_equal(Model(plain_sources(network), network).decode(answers), wanted)


def test_names_stay_text_and_become_different_identifiers():
    classes = ('*/ #error "x" /*', "a\n#error\\", "??/", "温度", "{{ 7 * 7 }} %s \x001")
    columns = (
        Column("id", ignored=True),
        Column("Température (°C)"),
        Column("a b"),
        Column("a-b"),
        Column("A_B_at_1"),
        Column("fuel", ("gas", "oil")),
    )
    network = dense(ENCODERS["one cut"])
    network = replace(network, head=replace(network.head, names=classes), columns=columns)
    files = plain_sources(network)
    model = Model(files, network)

    def strings(name, count):
        return [text.decode() for text in (ctypes.c_char_p * count).in_dll(model.library, name)]

    assert strings("net_class_names", 5) == [name.partition("\0")[0] for name in classes]
    features = ["Température (°C)", "a b", "a-b", "A_B_at_1", "fuel=gas", "fuel=oil"]
    assert strings("net_feature_names", 6) == features
    assert re.findall(r"NET_FEATURE_(\w+) = (\d)", files["net_model.h"]) == [
        (name, str(place))
        for place, name in enumerate(
            ["TEMPERATURE_C", "A_B_at_1", "A_B_at_2", "A_B_AT_1", "FUEL_GAS", "FUEL_OIL"]
        )
    ]


def test_arithmetic_that_would_round_otherwise_is_refused(tmp_path):
    files = harness.write(plain_sources(dense(ENCODERS["wide steps"])), tmp_path)
    with pytest.raises(ProgramError, match="needs IEEE doubles"):
        run(["cc", *C_FLAGS, "-ffast-math", "-c", *files], tmp_path)
