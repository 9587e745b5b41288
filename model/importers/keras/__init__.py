"""Keras models, with Larq, QKeras, BinaryDense or TernaryDense layers, read without Keras."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from xnorforge.model.folding.refusal import at
from xnorforge.model.folding.source import Ending, Source, Trace
from xnorforge.model.importers.flow import Layout
from xnorforge.model.importers.keras.architecture import Architecture
from xnorforge.model.importers.keras.files import open_model
from xnorforge.model.importers.keras.layers import layer_steps
from xnorforge.model.importers.keras.steps import Apply, Step
from xnorforge.model.importers.stages import Stages
from xnorforge.model.reading import Array

ENDINGS: dict[str, Ending] = {"softmax": "class", "log_softmax": "class", "sigmoid": "sigmoid"}


def read_keras(path: Path, kind: str, weights: Path | str | None) -> Source:
    with open_model(path, kind, weights) as (config, store):
        model = Architecture(config)
        steps: list[tuple[str, Step]] = []
        for layer in model.layers:
            with at(layer), np.errstate(all="ignore"):
                made = layer_steps(layer, partial(store.weights_of, layer))
            steps += [(str(layer), step) for step in made]
    last = steps[-1][1] if steps else None
    ending = ENDINGS.get(last.name, "open") if isinstance(last, Apply) else "open"
    if ending != "open":
        steps.pop()
    with np.errstate(all="ignore"):
        found, taps = _follow(steps, model)
    reference = partial(_evaluate, [step for _, step in steps], taps, model.input_shape)
    return found.source(model.input_shape, ending=ending, reference=reference)


def _follow(
    steps: Sequence[tuple[str, Step]], model: Architecture
) -> tuple[Stages, dict[int, Layout]]:
    """The stages, and for each step that begins one, the layout of its input."""
    found, taps = Stages((1, *model.input_shape), 1, model.input_type), {}
    flow = found.start
    for index, (name, step) in enumerate(steps):
        with at(name):
            read, flow = flow, step.follow(found, name, flow)
        if flow.segment is not read.segment:
            taps[index] = read.layout
    found.finish(flow)
    return found, taps


def _evaluate(
    steps: Sequence[Step], taps: dict[int, Layout], shape: tuple[int, ...], features: Array
) -> Trace:
    """Run the layers on whole tensors, as Keras does."""
    x, values = features.reshape(-1, *shape), []
    for index, step in enumerate(steps):
        if index in taps:
            values.append(taps[index].rows(x))
        x = step.run(x)
    return Trace([*values, x.reshape(len(x), -1).astype(np.float64)])
