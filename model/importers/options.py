"""What a user can tell us about a model that its file does not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.model import limits
from xnorforge.model.columns import named_columns
from xnorforge.model.folding.body import Choices, HeadKind
from xnorforge.model.folding.inputs import InputRange
from xnorforge.model.folding.refusal import refusal
from xnorforge.model.importers.ranges import as_rows, data_range
from xnorforge.model.network import BitsHead, ClassHead, Network, ValueHead
from xnorforge.model.reading import Array

Number = Fraction | float | str


def fraction(value: Number) -> Fraction:
    """Read `0.5`, `1/255` or `1/127.5`. The float nearest to 1/255 is taken to mean 1/255."""
    try:
        if isinstance(value, str):
            top, _, bottom = value.partition("/")
            return fraction(float(top)) / fraction(float(bottom or 1))
        near = Fraction(value).limit_denominator(10**9)
        return near if float(near) == value else Fraction(value)
    except (ValueError, ZeroDivisionError, OverflowError) as error:
        raise refusal(f"{value!r} is not a number", "write one such as 0.5 or 1/255") from error


@dataclass(frozen=True, eq=False)
class ImportOptions:
    """The keywords of `load_model`, `import_model` and `from_arrays`. See docs/models.md."""

    input_scale: Number | None = None
    input_offset: Number | None = None
    input_range: tuple[float, float] | None = None
    input_bits: int | None = None
    data: ArrayLike | None = None
    sign_of_zero: int | None = None
    exact_ties: bool = False
    head: HeadKind | None = None
    class_names: Sequence[str] = ()
    weights: Path | str | None = None
    any_range: bool = False
    head_bits: int | None = None
    groups: int | None = None

    def __post_init__(self) -> None:
        if self.sign_of_zero not in (None, 1, -1):
            raise refusal(f"the sign of zero cannot be {self.sign_of_zero}", "give 1 or -1")
        if self.head not in (None, "class", "bits", "scores"):
            raise refusal(f"the head cannot be {self.head!r}", "give class, bits or scores")
        if self.input_bits is not None and not 1 <= self.input_bits <= limits.INPUT_BITS:
            raise refusal(
                f"inputs cannot have {self.input_bits} bits", f"give 1 to {limits.INPUT_BITS}"
            )
        fewest, most = limits.FEWEST_HEAD_BITS, limits.HEAD_BITS
        if self.head_bits is not None and not fewest <= self.head_bits <= most:
            raise refusal(
                f"the last layer cannot be rounded to {self.head_bits} bits",
                f"give {fewest} to {most}",
            )
        if self.groups is not None and (self.groups < 2 or self.head == "bits" or self.head_bits):
            raise refusal(
                f"{self.groups} groups cannot be counted here",
                "give 2 classes or more, and neither --head bits nor --head-bits",
            )
        if self.input_range and not -np.inf < self.input_range[0] < self.input_range[1] < np.inf:
            raise refusal(
                f"the input range cannot be {self.input_range}", "give it from low to high"
            )

    @property
    def choices(self) -> Choices:
        return Choices(self.head, self.sign_of_zero, self.exact_ties, self.input_bits)

    def applied(self, network: Network) -> Network:
        """The network with the input scale, the head and the class names that were asked for."""
        if self.input_scale is not None or self.input_offset is not None:
            known = network.input_scale or 1
            scale = fraction(known if self.input_scale is None else self.input_scale)
            offset = network.input_offset if self.input_offset is None else self.input_offset
            network = replace(network, input_scale=scale, input_offset=fraction(offset))
        head = network.head
        if self.head == "scores" and isinstance(head, ClassHead):
            known_scores = head.score_scales is not None and head.score_offsets is not None
            line = (head.score_scales, head.score_offsets) if known_scores else None
            scales, offsets = np.array(line or (head.scales, head.offsets), np.float64)
            head = ValueHead(head.weights.astype(np.int64), scales, offsets, head.names)
        kind = {BitsHead: "bits", ClassHead: "class", ValueHead: "scores"}[type(head)]
        if self.head not in (None, kind):
            raise refusal(f"the model gives {kind}", f"import its source to get {self.head}")
        if self.class_names:
            if isinstance(head, BitsHead) and network.widths[-1] > 1:
                raise refusal("the model answers with bits, which have no class names", "give none")
            head = replace(head, names=tuple(map(str, self.class_names)))
        if self.data is not None and not network.columns:
            columns = named_columns(self.data)
            if len(columns) == network.encoder.features:
                network = replace(network, columns=columns)
        return replace(network, head=head, any_range=network.any_range or self.any_range)

    def find_range(self, features: int) -> InputRange | None:
        """The range that was given, or else the data's, after the input scale."""
        scale = float(fraction(1 if self.input_scale is None else self.input_scale))
        offset = float(fraction(self.input_offset or 0))

        def seen(ends: ArrayLike) -> Array:
            return np.sort(np.array(ends, np.float64) * scale + offset, axis=0)

        usual = narrowest = None
        if self.input_range:
            low, high = self.input_range
            # A range that fills the bits exactly, such as 0,255 in 8, describes integers.
            whole = high - low + 1 == 2 ** (self.input_bits or 0) and low % 1 == 0
            are_signs = (low, high, self.input_bits) == (-1, 1, 1)
            ends = seen(self.input_range)
        elif self.data is not None:
            found = data_range(as_rows(self.data, features))
            whole, are_signs = found.whole, found.are_signs
            ends, usual, narrowest = map(seen, (found.full, found.usual, found.narrowest))
        else:
            return None
        if are_signs:
            return InputRange(ends[0], ends[1], 2 * abs(scale), offset - abs(scale), usual)
        return InputRange(ends[0], ends[1], abs(scale) if whole else None, offset, usual, narrowest)
