"""Files that the frameworks wrote themselves, against the scores that they computed."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from xnorforge.base.errors import InputError
from xnorforge.model import golden
from xnorforge.model.importers import load_model
from xnorforge.model.levels import bit_width

EXPORTS = Path(__file__).parent / "exports"
MODELS = sorted(
    path.name
    for path in EXPORTS.iterdir()
    if path.name.count(".") == 2 and "_weights" not in path.name
)


def centred(scores):
    """Softmax loses the level that all classes share."""
    return scores - scores.mean(axis=1, keepdims=True)


@pytest.mark.parametrize("name", MODELS)
def test_classes_and_scores_equal_the_frameworks(name):
    recorded = np.load(EXPORTS / f"{name.partition('.')[0]}.npz")
    x, scores = recorded["x"], recorded["scores"]
    np.testing.assert_array_equal(golden.predict(load_model(EXPORTS / name), x), scores.argmax(1))
    logits = np.log(scores) if np.allclose(scores.sum(axis=1), 1) else scores
    ours = golden.predict(load_model(EXPORTS / name, head="scores"), x)
    error = 5e-3 if "float_last" in name else 1e-4
    np.testing.assert_allclose(centred(ours), centred(logits), atol=error)


@pytest.mark.parametrize(
    "name, weights, inputs",
    [
        ("w1a2", [1, 1, 1], [2, 2, 2]),
        ("w2a1", [2, 2, 2], [1, 1, 1]),
        ("w2a2", [2, 2, 2], [2, 2, 2]),
        ("w4a4", [4, 4, 4], [8, 4, 4]),
        ("first8", [8, 1, 1], [8, 1, 1]),
        ("last8", [1, 1, 8], [1, 1, 1]),
    ],
)
def test_each_layer_takes_the_bits_that_it_was_trained_with(name, weights, inputs):
    network = load_model(EXPORTS / f"brevitas_{name}.script.onnx")
    assert list(map(bit_width, network.matrices.values())) == weights
    assert [levels.bits for levels in network.input_levels] == inputs


def test_weights_are_found_beside_the_json_or_named(tmp_path):
    path = shutil.copy(EXPORTS / "larq.split.json", tmp_path)
    weights = EXPORTS / "larq.split_weights.h5"
    with pytest.raises(InputError, match="--weights"):
        load_model(path)
    with pytest.raises(InputError, match="weights but no model"):
        load_model(weights)
    assert load_model(path, weights=weights).widths == (12, 16, 12, 4)


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("Dropout", "QuantDepthwiseConv2D", "Conv2D 'dropout': depthwise and grouped"),
        ("Dropout", "Conv2DTranspose", "Transpose 'dropout': transposed convolutions"),
        ("Dropout", "Lambda", "Lambda 'dropout': it holds code"),
        ("Dropout", "LSTM", "LSTM 'dropout': this layer is not supported"),
        ("Dropout", "Softmax", "Softmax 'dropout': a softmax can only come last"),
        ("SwishSign", "MySign", "'quant_dense_2': its kernel uses 'MySign'"),
        ("MagnitudeAwareSign", "NoOp", "'quant_dense_1': the weights are floats"),
        ("SteHeaviside", "NoOp", "'quant_dense_1' has no sign activation"),
        ("SteHeaviside", "MagnitudeAwareSign", "'quant_dense_2': .* scaled by the whole batch"),
        ("clip_value", "threshold", "threshold=1.0 is not supported"),
        ("quant_dense_1", "renamed", "'renamed': its weights are missing"),
    ],
)
def test_keras_refusals_name_the_layer_and_the_reason(old, new, reason, tmp_path):
    text = (EXPORTS / "larq.split.json").read_text()
    (tmp_path / "m.json").write_text(text.replace(json.dumps(old), json.dumps(new)))
    with pytest.raises(InputError, match=reason):
        load_model(tmp_path / "m.json", weights=EXPORTS / "larq.split_weights.h5")


def test_a_functional_model_must_be_one_chain(tmp_path):
    path = shutil.copy(EXPORTS / "keras3.whole.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        model = json.loads(file.attrs["model_config"])
        layers = model["config"]["layers"]
        layers[-1]["inbound_nodes"] = layers[-2]["inbound_nodes"]
        file.attrs["model_config"] = json.dumps(model)
    with pytest.raises(InputError, match="only a chain of layers"):
        load_model(path)


def test_weights_kept_in_another_file_are_refused(tmp_path):
    path = shutil.copy(EXPORTS / "larq.whole.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        file.create_dataset("outside", (4,), "f4", external=[("other.bin", 0, 16)])
    with pytest.raises(InputError, match="in another file"):
        load_model(path)
