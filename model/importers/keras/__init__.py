"""Keras models, with Larq, QKeras, BinaryDense or TernaryDense layers, read without Keras."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from xnorforge.model.folding.refusal import USE_SUPPORTED, at, refusal
from xnorforge.model.folding.source import Ending, Source, Trace
from xnorforge.model.importers.flow import Stages, by_channel, combine
from xnorforge.model.importers.keras.architecture import Architecture
from xnorforge.model.importers.keras.files import open_model
from xnorforge.model.importers.keras.layers import Apply, Move, Multiply, Step, layer_steps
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
        found = _follow(steps, model)
    reference = partial(_evaluate, [step for _, step in steps], model.input_shape)
    stages = tuple(found.stages)
    return Source(model.input_shape, found.prelude, stages, ending, model.input_type, reference)


def _follow(steps: Sequence[tuple[str, Step]], model: Architecture) -> Stages:
    found = Stages((1, *model.input_shape), 1, model.input_type)
    flow = found.start
    for name, step in steps:
        with at(name):
            if isinstance(step, Multiply):
                flow = found.multiply(name, flow, step.kernel.T)
            elif isinstance(step, Move):
                flow = flow.moved(step.function(flow.places))
            elif step.name.endswith("softmax"):
                raise refusal("a softmax can only come last", USE_SUPPORTED)
            else:
                flow = combine(step.function, [flow, *step.operands(flow.places.shape)])
                found.has_batch_norm |= step.name == "batch norm"
    found.finish(flow)
    return found


def _evaluate(steps: Sequence[Step], shape: tuple[int, ...], features: Array) -> Trace:
    """Run the layers on whole tensors, as Keras does."""
    x = features.reshape(-1, *shape)
    order = np.arange(features.shape[1]).reshape(1, *shape)
    values, width = [], order.size
    for step in steps:
        if isinstance(step, Multiply):
            values.append(by_channel(x, order.ravel(), width))
            x, width = x @ step.kernel, step.kernel.shape[1]
            order = np.arange(width).reshape(x[:1].shape)
        elif isinstance(step, Move):
            x, order = step.function(x), step.function(order)
        else:
            x = step.function(x, *step.operands(x.shape))
    return Trace([*values, by_channel(x, order.ravel(), width)])
