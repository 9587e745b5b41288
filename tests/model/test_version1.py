"""Files that the first release wrote: one for each encoder and head."""

from pathlib import Path

import numpy as np
import pytest

from xnorforge.model import golden, native

FOLDER = Path(__file__).with_name("version1")
EXPECTED = dict(np.load(FOLDER / "expected.npz"))


@pytest.mark.parametrize("name", sorted({key.partition(".")[0] for key in EXPECTED}))
def test_an_old_file_opens_whole_and_answers_as_it_did(name):
    network = native.load(FOLDER / f"{name}.npz")
    answers = golden.predict(network, EXPECTED[f"{name}.data"])
    np.testing.assert_array_equal(answers, EXPECTED[f"{name}.answers"], strict=True)
    assert len(np.unique(answers)) > 1
    # It covers every field, and boards that were built from the file expect it.
    assert native.fingerprint(network).hex() == EXPECTED[f"{name}.fingerprint"]
