"""A trained MNIST model and some test images, for trying xnorforge without any files.

docs/training.md gives the command that makes such a model. The images are the first 500 of the
MNIST test set, by Yann LeCun, Corinna Cortes and Christopher Burges.
"""

from pathlib import Path

from xnorforge.model import native
from xnorforge.model.data import read_samples
from xnorforge.model.network import Network
from xnorforge.model.reading import Array

MODEL = Path(__file__).with_name("mnist.npz")
SAMPLES = Path(__file__).with_name("digits.npz")


def network() -> Network:
    """784-64-64-64-10, with one bit for each raw pixel (0 to 255)."""
    return native.load(MODEL)


def samples() -> tuple[Array, Array]:
    """Images of 28 by 28 bytes, and their digits."""
    found = read_samples(SAMPLES)
    assert found.labels is not None
    return found.data, found.labels
