"""Fitting samples to the model that will read them."""

import math
from dataclasses import replace

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model.columns import to_features
from xnorforge.model.data import Samples
from xnorforge.model.data.labels import expected_answers
from xnorforge.model.encoding import checked, sample_shape
from xnorforge.model.network import Network
from xnorforge.model.reading import Array


def fit_samples(samples: Samples, network: Network) -> Samples:
    """Data in the model's shape, and labels in the form of its answers."""
    data, features = to_features(samples.data, network.columns), network.encoder.features
    if samples.files:
        data = _arrange_pixels(data, network)
    elif data.ndim == 2 and data.shape[1] != features and data.size != features:
        columns = data.shape[1]
        unlabelled = columns == features + 1 and samples.labels is None
        remedy = "; if one is the label, give --label-column first or last" if unlabelled else ""
        if columns > features:
            remedy += "; --drop-column leaves one out"
        raise InputError(f"each row has {columns} columns but the model takes {features}{remedy}")
    labels = None if samples.labels is None else expected_answers(network, samples.labels)
    return replace(samples, data=checked(network, data), labels=labels)


def _arrange_pixels(pixels: Array, network: Network) -> Array:
    features, shape = network.encoder.features, sample_shape(network)
    height, width = pixels.shape[1:3]
    if pixels.ndim == 3 and features == 3 * height * width:
        pixels = np.stack([pixels] * 3, axis=-1)
    if math.prod(pixels.shape[1:]) != features:
        kind = "colour" if pixels.ndim == 4 else "grey"
        takes = f"{features} values" + (f" of shape {shape}" if network.image else "")
        raise InputError(
            f"the images are {width}x{height} in {kind}, but the model takes {takes}; "
            "resize or convert them as its training data was"
        )
    if pixels.ndim == 4 and len(shape) == 1:
        raise InputError(
            "the model's input is flat, so the order of the colours is unknown; "
            "flatten the images as in training and give an npy file"
        )
    channels_first = network.channels_first if network.image else shape == (3, height, width)
    return pixels.transpose(0, 3, 1, 2) if channels_first and pixels.ndim == 4 else pixels
