"""The one routine that turns any float source into a `Network` with the same answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.folding.heads import fold_classes, fold_scores
from xnorforge.model.folding.inputs import InputRange, fold_inputs
from xnorforge.model.folding.refusal import ONE_CHAIN, refusal
from xnorforge.model.folding.source import Source, in_turn
from xnorforge.model.folding.sums import Levels, Sums, require_binary_weights
from xnorforge.model.folding.thresholds import fold_layer, is_binary, no_sign
from xnorforge.model.folding.ties import require_decided
from xnorforge.model.network import BitsHead, Encoder, Head, IntegerEncoder, Layer, Network
from xnorforge.model.reading import Array

HeadKind = Literal["class", "bits", "scores"]


@dataclass(frozen=True)
class Choices:
    """What the user decides where the source leaves it open. See docs/models.md."""

    head: HeadKind | None = None
    sign_of_zero: int | None = None
    exact_ties: bool = False
    input_bits: int | None = None


@dataclass(frozen=True, eq=False)
class Folded:
    """A network beside its source. `sums` has an entry for each stage."""

    network: Network
    source: Source
    sums: tuple[Sums, ...]
    zero_is_decided: bool

    @property
    def rounder(self) -> IntegerEncoder | None:
        """The encoder, if it is ours and rounds float inputs that the source takes as they are."""
        return _rounder(self.network.encoder)


def fold(source: Source, choices: Choices, find_range: Callable[[], InputRange | None]) -> Folded:
    """Fold `source`, or raise InputError with the layer that cannot be reproduced and why."""
    if not source.stages:
        raise refusal("the model has no fully connected layer", ONE_CHAIN)
    limits.require_layers_within([stage.weights.shape for stage in source.stages])
    with np.errstate(all="ignore"):
        require_binary_weights(source.stages[0])
        try:
            encoder, levels = fold_inputs(source, find_range, choices.input_bits)
        except InputError:
            _require_binary_layers(source)
            raise
        _require_varying("the input's quantiser", levels.live)
        return _fold_stages(source, encoder, levels, choices)


def _rounder(encoder: Encoder) -> IntegerEncoder | None:
    if isinstance(encoder, IntegerEncoder) and encoder.rounding == "approximate":
        return encoder
    return None


def _fold_stages(source: Source, encoder: Encoder, levels: Levels, choices: Choices) -> Folded:
    layers: list[Layer] = []
    zero_is_decided = choices.sign_of_zero is not None

    def takes_rounded_inputs() -> bool:
        return not layers and _rounder(encoder) is not None

    def add_layer(sums: Sums) -> tuple[Sums, Levels]:
        layer, sums, outputs = fold_layer(sums, choices.sign_of_zero)
        _require_varying(sums.stage.name, outputs.live)
        # Real inputs all but never sum to a turn, and our rounding of them is measured apart.
        if not (choices.exact_ties or takes_rounded_inputs()):
            require_decided(layer, sums, zero_is_decided)
        layers.append(layer)
        return sums, outputs

    folded = []
    for stage in source.stages[:-1]:
        sums, levels = add_layer(Sums.of(stage, levels))
        folded.append(sums)
    sums = Sums.of(source.stages[-1], levels)
    kind = choices.head or _natural_head(source, sums)
    head: Head
    if kind == "bits":
        if not is_binary(sums):
            # The sign of a score, which is also where a sigmoid passes one half.
            stage = replace(sums.stage, chain=in_turn([sums.stage.chain, lambda x: x > 0]))
            sums = replace(sums, stage=stage)
        sums, _ = add_layer(sums)
        head = BitsHead()
    else:
        scores = sums.activate(sums.dots(np.linspace(0, sums.steps, 3).round()[:, None]))
        _require_varying(sums.stage.name, np.ptp(scores, axis=0) != 0)
        if kind == "scores":
            head = fold_scores(sums)
        else:
            head, sums = fold_classes(sums, source.ending == "last class", takes_rounded_inputs())
    network = Network(encoder, tuple(layers), head, input_shape=source.input_shape)
    return Folded(network, source, (*folded, sums), zero_is_decided)


def _natural_head(source: Source, sums: Sums) -> HeadKind:
    if source.ending in ("class", "last class"):
        return "class"
    if len(sums.signs) == 1 or is_binary(sums):
        return "bits"
    if source.ending == "sigmoid":
        raise refusal(
            f"{sums.stage.name} ends in {len(sums.signs)} sigmoids, which may mean one class or "
            "a yes or no for each",
            "give --head class, --head bits or --scores",
        )
    return "class"


def _require_varying(place: str, varies: Array) -> None:
    if not varies.any():
        raise refusal(
            f"{place} is constant: none of its outputs ever changes, so every sample would get "
            "the same answer",
            "check its thresholds and the input range, and remove any ReLU before its sign "
            "(Brevitas exports QuantReLU(bit_width=1) so; use a binary QuantIdentity)",
        )


def _require_binary_layers(source: Source) -> None:
    """Do not ask for an input range on behalf of a model that would then be refused anyway."""
    sizes = np.geomspace(2.0**-4, 64, 32)[:, None]
    for stage in source.stages:
        require_binary_weights(stage)
        if stage is not source.stages[-1]:
            ramp = np.concatenate([-sizes, sizes]) * abs(stage.weights[:, 0])
            outputs = stage.activate(ramp).round(4)
            for neuron, column in enumerate(outputs.T[:64]):
                if len(np.unique(column)) > 3:
                    raise no_sign(stage, neuron)
