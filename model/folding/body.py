"""`Body`: the encoder and the layers that have been folded so far."""

from dataclasses import dataclass, replace
from typing import Literal

from xnorforge.model.folding.refusal import refusal
from xnorforge.model.folding.source import Source
from xnorforge.model.folding.stage import Stage
from xnorforge.model.folding.sums import Sums
from xnorforge.model.folding.thresholds import fold_layer
from xnorforge.model.folding.ties import count_ties
from xnorforge.model.folding.values import Values
from xnorforge.model.network import Encoder, IntegerEncoder, Layer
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
class Body:
    """`values` has an entry for the encoder and for each layer, and `sums` one for each layer.

    Values are by channel, and from before any total over the pixels. `ties` counts the sums at
    which the source's rounding decides an output.
    """

    source: Source
    choices: Choices
    encoder: Encoder
    values: tuple[Values, ...]
    layers: tuple[Layer, ...] = ()
    sums: tuple[Sums, ...] = ()
    ties: int = 0

    @classmethod
    def start(cls, source: Source, choices: Choices, encoder: Encoder, values: Values) -> "Body":
        require_varying("the input's quantiser", values.live)
        return cls(source, choices, encoder, (values,))

    @property
    def rounder(self) -> IntegerEncoder | None:
        """The encoder, if it is ours and rounds float inputs that the source takes as they are."""
        if isinstance(self.encoder, IntegerEncoder) and self.encoder.rounding == "approximate":
            return self.encoder
        return None

    @property
    def next_inputs(self) -> Values:
        """What the first stage that is not yet folded reads."""
        return self.values[-1].read_by(self.source.stages[len(self.layers)])

    @property
    def gives_rounded_inputs(self) -> bool:
        return not self.layers and self.rounder is not None

    def with_layer(self, sums: Sums, reader: Stage | None, is_rounded: bool = False) -> "Body":
        """`is_rounded` says that we rounded the weights of `sums`."""
        choices, ties = self.choices, 0
        layer, sums, outputs = fold_layer(sums, choices.sign_of_zero, reader)
        require_varying(sums.stage.name, outputs.live)
        # Real numbers all but never sum to a turn, and our rounding of them is measured apart.
        if not (is_rounded or self.gives_rounded_inputs):
            ties = count_ties(layer, sums, choices.sign_of_zero is not None, choices.exact_ties)
        return replace(
            self,
            values=(*self.values, outputs),
            layers=(*self.layers, layer),
            sums=(*self.sums, sums),
            ties=self.ties + ties,
        )


def require_varying(place: str, varies: Array) -> None:
    if not varies.any():
        raise refusal(
            f"{place} is constant: none of its outputs ever changes, so every sample would get "
            "the same answer",
            "check its thresholds and the input range, and remove any ReLU before its sign "
            "(Brevitas exports QuantReLU(bit_width=1) so; use a binary QuantIdentity)",
        )
