"""The last stage as the head that the model calls for, or that the user asked for."""

from dataclasses import dataclass, replace

import numpy as np

from xnorforge.model import limits
from xnorforge.model.folding.body import Body, HeadKind, require_varying
from xnorforge.model.folding.fixed_point import finest_bits, rounded_classes, rounded_sums
from xnorforge.model.folding.heads import fold_classes, fold_scores
from xnorforge.model.folding.profile import Profile, gives_probabilities
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.weights import whole_weights
from xnorforge.model.network import BitsHead, Head, IntegerEncoder, Network

CLASS_LIMIT = 1 << 12


@dataclass(frozen=True, eq=False)
class Folded:
    """A network beside its source.

    `hidden` is the body before the source's last stage, and `body` has all the network's layers.
    `sums` has an entry for each of the network's matrices. `head_bits` is set if we rounded the
    last stage's weights.
    """

    network: Network
    hidden: Body
    body: Body
    sums: tuple[Sums, ...]
    head_bits: int | None

    @property
    def source(self) -> Source:
        """With a stage for each of the network's matrices."""
        return self.body.source

    @property
    def rounder(self) -> IntegerEncoder | None:
        return self.body.rounder


@np.errstate(all="ignore")
def fold_ending(hidden: Body, bits: int | None = None) -> Folded:
    """The last weights are rounded to `bits`, or as finely as can be if they are floats."""
    source, inputs = hidden.source, hidden.next_inputs
    stage = source.stages[-1]
    if bits or whole_weights(stage, inputs.step) is None:
        bits = min(bits or finest_bits(inputs), finest_bits(inputs))
    sums = rounded_sums(stage, inputs, bits) if bits else Sums.of(stage, inputs)
    profile = Profile.of(stage, sums.reach)
    kind = hidden.choices.head or _natural_head(source, profile)

    def folded(body: Body, head: Head, *last: Sums) -> Folded:
        network = Network(
            body.encoder,
            body.layers,
            head,
            input_shape=source.input_shape,
            image=source.stages[0].image,
            channels_first=source.channels_first,
        )
        return Folded(network, hidden, body, (*body.sums, *last), bits)

    body = hidden
    if kind == "bits":
        if not profile.is_sign:
            # A plain sigmoid is left out of the chain, and passes a half where its score passes 0.
            cut = 0.5 if source.ending == "open" and gives_probabilities(stage) else 0
            body = replace(body, source=source.followed_by(lambda scores: 1.0 * (scores > cut)))
            sums = replace(sums, stage=body.source.stages[-1])
        return folded(body.with_layer(sums, None, bool(bits)), BitsHead())
    if kind == "class" or not profile.smooth.any():
        limits.require_within(len(stage.weights), CLASS_LIMIT, "the number of classes")
    if not profile.smooth.any():
        # Quantised scores are one more layer, whose levels the head reads as they are.
        body = replace(body, source=source.with_identity_stage())
        body = body.with_layer(sums, body.source.stages[-1], bool(bits))
        sums = Sums.of(body.source.stages[-1], body.next_inputs)
    require_varying(stage.name, np.ptp(sums.activate(sums.dots(sums.spread(3))), axis=0) != 0)
    if kind == "scores":
        return folded(body, fold_scores(sums), sums)
    last_wins = source.ending == "last class"
    if bits and body is hidden:
        return folded(body, *rounded_classes(stage, inputs, bits, last_wins))
    return folded(body, *fold_classes(sums, last_wins, body.gives_rounded_inputs))


def _natural_head(source: Source, profile: Profile) -> HeadKind:
    last = source.stages[-1]
    if source.ending in ("class", "last class"):
        return "class"
    if len(last.weights) == 1 or profile.is_sign:
        return "bits"
    if source.ending == "sigmoid":
        raise refusal(
            f"{last.name} ends in {len(last.weights)} sigmoids, which may mean one class or "
            "a yes or no for each",
            "give --head class, --head bits or --scores",
        )
    return "class"
