"""The three ways that Keras saves a model: h5, JSON beside h5 weights, and .keras."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.importers.keras.architecture import LayerConfig
from xnorforge.model.reading import Array, first_bytes, open_zip, reading

WEIGHTS_BESIDE = ("{}_weights.h5", "{}.weights.h5", "{}.h5", "{}_weights.hdf5", "{}.hdf5")
LAYER_GROUPS = ("layers", "_layer_checkpoint_dependencies")
SAVE_WHOLE = "save the model and its weights together, with model.save()"


class WeightStore:
    """An HDF5 file in either layout: by layer name (h5), or by class and count (.keras)."""

    def __init__(self, file: Any) -> None:
        self._root = file.get("model_weights", file)
        self._datasets: dict[tuple[str, ...], Any] = {}
        # This visits no soft or external link, so nothing outside the file is read.
        file.visititems(self._add)
        size = sum(dataset.nbytes for dataset in self._datasets.values())
        limits.require_within(size, limits.MODEL_BYTES, "the unpacked size in bytes")
        self._prefix = ("model_weights",) if "model_weights" in file else ()

    def weights_of(self, layer: LayerConfig, count: int) -> list[Array]:
        """The layer's first `count` weights, in the order that Keras creates them."""
        by_name = any(key.startswith("layer_names") for key in self._root.attrs)
        paths = self._by_name(layer) if by_name else self._by_class(layer)
        if len(paths) < count or not all(path in self._datasets for path in paths[:count]):
            raise refusal("its weights are missing from the file", SAVE_WHOLE)
        return [np.asarray(self._datasets[path][()]) for path in paths[:count]]

    def _add(self, name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            if item.external or item.is_virtual:
                raise refusal(f"{name} keeps its data in another file", SAVE_WHOLE)
            self._datasets[tuple(re.split(r"[/\\]", name))] = item

    def _by_name(self, layer: LayerConfig) -> list[tuple[str, ...]]:
        group = (*self._prefix, *layer.names[0].split("/"))
        if not any(path[: len(group)] == group for path in self._datasets):
            return []
        names = np.asarray(self._root[layer.names[0]].attrs["weight_names"]).tolist()
        paths = [(name if isinstance(name, str) else name.decode()).split("/") for name in names]
        nested = len(layer.names) > 1
        return [(*group, *path) for path in paths if not nested or layer.names[-1] in path[:-1]]

    def _by_class(self, layer: LayerConfig) -> list[tuple[str, ...]]:
        paths, depth = list(self._datasets), 0
        for kind, count in layer.places:
            paths = [path for path in paths if path[depth] in LAYER_GROUPS]
            numbered = {}
            for path in paths:
                stem, _, number = path[depth + 1].rpartition("_")
                stem, number = (stem, number) if number.isdecimal() else (path[depth + 1], "0")
                if stem.replace("_", "") == kind.replace("_", "").lower():
                    numbered[int(number)] = path[depth + 1]
            # Some versions of Keras count in twos, but a nested model may hold no weights.
            order = sorted(numbered)[count:][:1] if kind == layer.kind else [count]
            paths = [path for path in paths if path[depth + 1] in map(numbered.get, order)]
            depth += 2
        own = [path for path in paths if path[depth:-1] == ("vars",)]
        return sorted(own, key=lambda path: int(path[-1]))


@contextmanager
def open_model(
    path: Path, kind: str, weights: Path | str | None
) -> Iterator[tuple[dict[str, Any], WeightStore]]:
    config, source = None, path
    packed = None
    if kind == "keras":
        with open_zip(path, limits.MODEL_BYTES) as archive:
            config, packed = archive.read("config.json"), archive.read("model.weights.h5")
    elif kind == "json":
        config, source = path.read_bytes(), Path(weights) if weights else _weights_beside(path)
        with reading(source, "Keras weights"):
            first_bytes(source, limits.MODEL_BYTES)
            h5py.File(source).close()
    if weights and kind != "json":
        raise refusal("--weights goes with a JSON file, and this model has its own", "leave it out")
    with h5py.File(source if packed is None else io.BytesIO(packed)) as file:
        config = config or file.attrs.get("model_config")
        if config is None:
            raise refusal(
                "it holds weights but no model", "give the model's JSON file, and this as --weights"
            )
        yield json.loads(config), WeightStore(file)


def _weights_beside(path: Path) -> Path:
    names = [pattern.format(path.stem) for pattern in WEIGHTS_BESIDE]
    found = [name for name in names if path.with_name(name).is_file()]
    if len(found) != 1:
        beside = " and ".join(found) or f"no {names[0]}"
        raise refusal(f"there is {beside} beside it", "name its weights with --weights")
    return path.with_name(found[0])
