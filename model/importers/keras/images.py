"""Keras's pooling and padding layers, and what they share with its convolutions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xnorforge.model.importers.keras.steps import MaxPool, Move, Reduce, Step, ZeroPad
from xnorforge.model.importers.sliding import Sliding
from xnorforge.model.importers.stages import Reduction

Config = dict[str, Any]


def on_channels_last(config: Config, steps: list[Step]) -> list[Step]:
    """Steps that need the channels last, in a layer that may have them first."""
    if config.get("data_format") != "channels_first":
        return steps
    return [Move(lambda x: np.moveaxis(x, 1, -1)), *steps, Move(lambda x: np.moveaxis(x, -1, 1))]


def _sliding(config: Config) -> Sliding:
    size = config["pool_size"]
    return Sliding(size, config.get("strides") or size, padding=config.get("padding", "valid"))


def _global_pool(kind: Reduction, config: Config) -> list[Step]:
    flatten = [] if config.get("keepdims") else [Move(lambda x: x.reshape(len(x), -1))]
    return on_channels_last(config, [Reduce(kind)]) + flatten


def _zero_padding(config: Config) -> list[Step]:
    widths = np.pad(np.reshape(config["padding"], (-1, 2)), ((1, 1), (0, 0)))
    return on_channels_last(config, [ZeroPad(widths)])


def _cropping(config: Config) -> list[Step]:
    kept = [slice(front, -back or None) for front, back in np.reshape(config["cropping"], (-1, 2))]
    return on_channels_last(config, [Move(lambda x: x[:, *kept])])


_OF_ANY_RANK: dict[str, Callable[[Config], list[Step]]] = {
    "MaxPooling": lambda config: on_channels_last(config, [MaxPool(_sliding(config))]),
    "AveragePooling": lambda config: on_channels_last(config, [Reduce("mean", _sliding(config))]),
    "GlobalAveragePooling": partial(_global_pool, "mean"),
    "GlobalMaxPooling": partial(_global_pool, "max"),
    "ZeroPadding": _zero_padding,
    "Cropping": _cropping,
}
ON_IMAGES = {name + rank: steps for name, steps in _OF_ANY_RANK.items() for rank in ("1D", "2D")}
