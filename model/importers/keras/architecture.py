"""A Keras model's configuration as one chain of layers."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.refusal import ONE_CHAIN, refusal

MODELS = ("Sequential", "Functional", "Model")
LAYER_LIMIT = 16 * limits.DEPTH


@dataclass(frozen=True)
class LayerConfig:
    """`names` and `places` lead to the layer through any nested models.

    A place is a class and a count of the earlier layers of that class in the same model.
    """

    kind: str
    config: dict[str, Any]
    names: tuple[str, ...]
    places: tuple[tuple[str, int], ...]

    def __str__(self) -> str:
        return f"{self.kind} {self.names[-1]!r}"


class Architecture:
    def __init__(self, model: dict[str, Any]) -> None:
        if model.get("class_name") not in MODELS:
            raise refusal("this is not a Sequential or Functional Keras model", "export it to ONNX")
        self.layers = list(_layers(model, (), ()))
        limits.require_within(len(self.layers), LAYER_LIMIT, "the number of layers")
        first = self.layers[0].config if self.layers else {}
        shape = (
            first.get("batch_input_shape")
            or first.get("batch_shape")
            or model.get("build_config", {}).get("input_shape")
        )
        if not shape or not all(isinstance(size, int) and size > 0 for size in shape[1:]):
            raise refusal(
                "the model does not give a fixed input shape",
                "start it with an Input layer, and save it again",
            )
        self.input_shape = tuple(shape[1:])
        limits.require_within(math.prod(self.input_shape), limits.WIDTH, "the number of inputs")
        declared = first.get("dtype") if self.layers[0].kind == "InputLayer" else None
        self.input_type = np.dtype(declared or np.float32)


def plain_name(name: str) -> str:
    """Without the package that `register_keras_serializable` puts in front."""
    return name.rpartition(">")[2]


def _layers(
    model: dict[str, Any], names: tuple[str, ...], places: tuple[tuple[str, int], ...]
) -> Iterator[LayerConfig]:
    config = model["config"]
    entries = config if isinstance(config, list) else config["layers"]
    if model["class_name"] != "Sequential":
        _require_chain(entries, config["output_layers"])
    counts: Counter[str] = Counter()
    for entry in entries:
        kind = plain_name(entry["class_name"])
        name = entry.get("name") or entry["config"]["name"]
        route = (*names, name), (*places, (kind, counts[kind]))
        counts[kind] += 1
        if kind in MODELS:
            yield from _layers(entry, *route)
        else:
            yield LayerConfig(kind, entry["config"], *route)


def _require_chain(entries: list[dict[str, Any]], outputs: Any) -> None:
    names = [entry["name"] for entry in entries]
    for index, entry in enumerate(entries):
        sources = _mentions(entry["inbound_nodes"], names)
        if sources != names[:index][-1:]:
            raise refusal(
                f"{entry['class_name']} {entry['name']!r} takes {sources}, and only a chain of "
                "layers is supported, with no skip connection",
                ONE_CHAIN,
            )
    if _mentions(outputs, names) != names[-1:]:
        raise refusal(
            "the model's one output must be its last layer", "save a model that ends at the scores"
        )


def _mentions(node: Any, names: list[str]) -> list[str]:
    """Every version of Keras writes a connection as a list that starts with the layer's name."""
    if isinstance(node, dict):
        if node.get("training") is True:
            raise refusal(
                "a layer is called with training=True, so it has no fixed answer",
                "build the model without that, and save it again",
            )
        node = list(node.values())
    elif isinstance(node, list) and node and isinstance(node[0], str) and node[0] in names:
        return [node[0], *_mentions(node[1:], names)]
    return [name for part in node for name in _mentions(part, names)] if type(node) is list else []
