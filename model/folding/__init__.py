"""The one routine that turns any float source into a `Network` with the same answers."""

from collections.abc import Callable

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.folding.body import Body, Choices
from xnorforge.model.folding.ending import Folded, fold_ending
from xnorforge.model.folding.inputs import InputRange, fold_inputs
from xnorforge.model.folding.profile import Profile
from xnorforge.model.folding.refusal import ONE_CHAIN, refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.totals import with_totals_joined
from xnorforge.model.folding.turns import no_quantiser
from xnorforge.model.folding.weights import require_whole_weights

# What an input is taken to reach, where its range is not known.
USUAL_INPUT = 64


def fold(source: Source, choices: Choices, find_range: Callable[[], InputRange | None]) -> Folded:
    """Fold `source`, or raise InputError with the layer that cannot be reproduced and why."""
    if not source.stages:
        raise refusal("the model has no convolution and no fully connected layer", ONE_CHAIN)
    limits.require_layers_within([stage.weights.shape for stage in source.stages])
    with np.errstate(all="ignore"):
        source = with_totals_joined(source)
        try:
            encoder, values = fold_inputs(source, find_range, choices.input_bits)
        except InputError:
            _require_quantised_layers(source)
            raise
        body = Body.start(source, choices, encoder, values)
        for stage, reader in zip(source.stages, source.stages[1:], strict=False):
            body = body.with_layer(Sums.of(stage, body.next_inputs), reader)
    return fold_ending(body)


def _require_quantised_layers(source: Source) -> None:
    """Do not ask for an input range on behalf of a model that would then be refused anyway."""
    for stage in source.stages[:-1]:
        require_whole_weights(stage)
        smooth = Profile.of(stage, abs(stage.weights).sum(axis=1) * USUAL_INPUT).smooth
        if smooth.any():
            raise no_quantiser(stage, int(smooth.argmax()))
