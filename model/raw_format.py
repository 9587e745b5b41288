"""`RawFormat`: which integer stands for which value of a feature. See docs/raw-inputs.md."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.integer_range import IntegerRange
from xnorforge.model.validity import Reals


@dataclass(frozen=True)
class RawOptions:
    """What the user says of the raw inputs. What is None follows from the model."""

    bits: int | None = None
    scale: float | None = None

    def __post_init__(self) -> None:
        bits, scale = self.bits, self.scale
        if bits is not None and not (type(bits) is int and 1 <= bits <= limits.RAW_BITS):
            raise InputError(f"--raw-bits is {bits!r}, but must be from 1 to {limits.RAW_BITS}")
        least, most = 1 / limits.RAW_SCALE, limits.RAW_SCALE
        if scale is not None and not (isinstance(scale, int | float) and least <= scale <= most):
            raise InputError(f"--raw-scale is {scale!r}, but must be from {least:g} to {most:g}")


@dataclass(frozen=True, eq=False)
class RawFormat(IntegerRange):
    """A raw input of `n` stands for the value `origin + n / scale`, in the data's own units.

    `origins` and `scales` have an entry for each feature, in the order that the core takes them.
    """

    bits: int
    signed: bool
    origins: Reals
    scales: Reals

    @property
    def is_uniform(self) -> bool:
        return not (np.ptp(self.origins) or np.ptp(self.scales))

    def values(self, inputs: Any) -> Reals:
        """Dividing makes 123 at a scale of 100 exactly the float nearest to 1.23."""
        return np.asarray(self.origins + inputs / self.scales)

    def positions(self, values: Any) -> Reals:
        """Where values lie among the raw inputs, before any rounding."""
        return np.asarray((values - self.origins) * self.scales)

    def of_features(self, features: Any) -> "RawFormat":
        return RawFormat(self.bits, self.signed, self.origins[features], self.scales[features])

    def __str__(self) -> str:
        kind = f"{'signed' if self.signed else 'unsigned'} {self.bits}-bit integers"
        if not self.is_uniform:
            return f"{kind}, n = (value - origin) * scale, with each feature's origin and scale"
        return f"{kind}, {self.formula(0)}"

    def formula(self, feature: int) -> str:
        origin, scale = float(self.origins[feature]), float(self.scales[feature])
        value = f"value {'-' if origin > 0 else '+'} {_exact(abs(origin))}" if origin else "value"
        if scale == 1:
            return f"n = {value}"
        return f"n = {f'({value})' if origin else value} * {_exact(scale)}"

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"origins": self.origins.tolist(), "scales": self.scales.tolist()}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "RawFormat":
        origins, scales = (np.array(fields[name], np.float64) for name in ("origins", "scales"))
        return cls(fields["bits"], fields["signed"], origins, scales)


def _exact(number: float) -> str:
    return repr(number).removesuffix(".0")
