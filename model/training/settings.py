"""What the user can choose about training."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from xnorforge.base.errors import InputError
from xnorforge.model import limits
from xnorforge.model.network import Network

TASKS = ("classify", "regress")
ENCODINGS = ("cut", "thermometer", "integer")
# Of weights and activations. Each level costs every step a pass over the values.
BITS = range(1, 5)
DENSE_WIDTHS = (64, 64, 64)
# The share of the allowed cells that a network takes. At most 1 means that it fits.
Share = Callable[[Network], float]


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the trainer, by the rules in docs/training.md."""

    hidden: tuple[int, ...] | None = None
    task: str | None = None
    encoding: str | None = None
    bits: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    shift: int | None = None
    validation: float = 0.1
    tolerance: float | None = None
    seed: int = 0
    weight_bits: int = 1
    activation_bits: int = 1
    sparse: bool = False
    board: str | Path | None = None
    max_cells: int | None = None

    @property
    def widths(self) -> tuple[int, ...]:
        """Of the hidden layers. A sparse network's are filled in before anything asks for them."""
        return tuple(self.hidden or DENSE_WIDTHS)

    @property
    def is_bounded(self) -> bool:
        return self.board is not None or self.max_cells is not None

    def __post_init__(self) -> None:
        rules = {
            "hidden": (
                self.hidden is None
                or (0 < len(self.hidden) < limits.DEPTH and min(self.hidden) > 0),
                f"1 to {limits.DEPTH - 1} positive widths",
            ),
            "task": (self.task in (None, *TASKS), " or ".join(TASKS)),
            "encoding": (self.encoding in (None, *ENCODINGS), " or ".join(ENCODINGS)),
            "bits": (self.bits is None or self.bits >= 1, "1 or more"),
            "epochs": (self.epochs is None or self.epochs >= 1, "1 or more"),
            "learning_rate": (
                self.learning_rate is None or 0 < self.learning_rate <= 1,
                "above 0 and at most 1",
            ),
            "shift": (self.shift is None or self.shift >= 0, "0 or more"),
            "validation": (0 <= self.validation < 1, "at least 0 and below 1"),
            "tolerance": (self.tolerance is None or 0 < self.tolerance < math.inf, "above 0"),
            "seed": (self.seed >= 0, "0 or more"),
            "weight_bits": (self.weight_bits in BITS, f"1 to {BITS[-1]}"),
            "activation_bits": (self.activation_bits in BITS, f"1 to {BITS[-1]}"),
            "max_cells": (self.max_cells is None or self.max_cells >= 1, "1 or more"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {rule}, not {getattr(self, name)}")
        self._refuse_options_of_the_other_kind()

    def _refuse_options_of_the_other_kind(self) -> None:
        dense_only = {
            "--weight-bits": self.weight_bits != 1,
            "--activation-bits": self.activation_bits != 1,
            "--encoding integer": self.encoding == "integer",
            "--tolerance": self.tolerance is not None,
        }
        sparse_only = {"--board": self.board is not None, "--max-cells": self.max_cells is not None}
        for option, is_given in (dense_only if self.sparse else sparse_only).items():
            if is_given and self.sparse:
                raise InputError(
                    f"{option} is for dense networks; leave it out, or leave out --sparse"
                )
            if is_given:
                raise InputError(f"{option} sizes a sparse network; give --sparse too")
