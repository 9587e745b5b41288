"""A station for each layer and pool of a network that reads an image, all working at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages.scanner.candidates import ScannerCandidates
from xnorforge.compiler.stages.scanner.folds import Fold as Fold
from xnorforge.compiler.stages.scanner.outline import ScannerOutline, fold_layers
from xnorforge.compiler.stages.stage import Candidate, Setting, Stage, StageOutline


@dataclass(frozen=True, kw_only=True)
class Scanner(Stage):
    """It takes one pixel a clock at most, and has one of `folds` for each layer."""

    kind, can_reload, reads_images = "scanner", True, True

    folds: tuple[Fold, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        folds: object = self.folds
        sound = isinstance(folds, tuple) and all(isinstance(fold, Fold) for fold in folds)
        self.require(sound and len(self.folds) == self.layers, "each layer needs one Fold")
        for fold in self.folds:
            for name, value in fold._asdict().items():
                self.require_field(name, Fold.__annotations__[name], value)

    @classmethod
    def of(cls, folds: Sequence[Fold]) -> Self:
        return cls(layers=len(folds), folds=tuple(folds))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        return cls.of([Fold(**fold) for fold in fields["folds"]])

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"folds": [fold._asdict() for fold in self.folds]}

    def __str__(self) -> str:
        arrays = ", ".join(f"{fold.pe}x{fold.lanes}" for fold in self.folds)
        return f"scanner of {arrays} PE x lanes"

    @property
    def uses_spram(self) -> bool:
        return any(fold.spram for fold in self.folds)

    @classmethod
    def candidates(cls, layers: Sequence[Affine], setting: Setting) -> Iterator[Candidate]:
        return iter(ScannerCandidates(layers, setting, cls.of))

    def outline(self, layers: Sequence[Affine], setting: Setting, pace: int = 1) -> StageOutline:
        self.require(setting.device.sprams or not self.uses_spram, "the chip has no SPRAM")
        folded = fold_layers(layers, self.folds)
        for number, each in enumerate(folded, 1):
            self.require(each.fault is None, f"in layer {number}, {each.fault}")
        return ScannerOutline(folded, setting, pace)
