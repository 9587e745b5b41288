"""What the user can choose about training."""

import math
from dataclasses import dataclass

from xnorforge.base.errors import InputError
from xnorforge.model import limits

TASKS = ("classify", "regress")
ENCODINGS = ("cut", "thermometer", "integer")
# Of weights and activations. Each level costs every step a pass over the values.
BITS = range(1, 5)


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the trainer, by the rules in docs/training.md."""

    hidden: tuple[int, ...] = (64, 64, 64)
    task: str | None = None
    encoding: str | None = None
    bits: int | None = None
    epochs: int | None = None
    learning_rate: float = 0.02
    shift: int | None = None
    validation: float = 0.1
    tolerance: float | None = None
    seed: int = 0
    weight_bits: int = 1
    activation_bits: int = 1

    def __post_init__(self) -> None:
        rules = {
            "hidden": (
                0 < len(self.hidden) < limits.DEPTH and min(self.hidden) > 0,
                f"1 to {limits.DEPTH - 1} positive widths",
            ),
            "task": (self.task in (None, *TASKS), " or ".join(TASKS)),
            "encoding": (self.encoding in (None, *ENCODINGS), " or ".join(ENCODINGS)),
            "bits": (self.bits is None or self.bits >= 1, "1 or more"),
            "epochs": (self.epochs is None or self.epochs >= 1, "1 or more"),
            "learning_rate": (0 < self.learning_rate <= 1, "above 0 and at most 1"),
            "shift": (self.shift is None or self.shift >= 0, "0 or more"),
            "validation": (0 <= self.validation < 1, "at least 0 and below 1"),
            "tolerance": (self.tolerance is None or 0 < self.tolerance < math.inf, "above 0"),
            "seed": (self.seed >= 0, "0 or more"),
            "weight_bits": (self.weight_bits in BITS, f"1 to {BITS[-1]}"),
            "activation_bits": (self.activation_bits in BITS, f"1 to {BITS[-1]}"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {rule}, not {getattr(self, name)}")
