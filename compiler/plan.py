"""`Plan`: how to compute a network. Everything else about a design follows from the two."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from xnorforge.base.errors import InputError
from xnorforge.compiler.families import device_named
from xnorforge.compiler.stages import KINDS, Stage
from xnorforge.compiler.stages.stage import Setting
from xnorforge.model.raw_format import RawOptions

Layer = TypeVar("Layer")


@dataclass(frozen=True)
class Plan:
    """The `stages` take the network's layers in turn, the head as the last of them.

    With `low_latency` they favour a lone sample, where otherwise they favour the rate. The weights
    of a `reloadable` plan come from a host, and may be any of the same shape. Memories that could
    be logic take block RAM only up to `max_brams`, or else up to all that the chip has. With
    `raw_inputs`, the encoder is on the chip. Several `copies` of all the stages share the chip, and
    take the samples in turn.
    """

    device: str
    stages: tuple[Stage, ...]
    low_latency: bool = False
    reloadable: bool = False
    max_brams: int | None = None
    raw_inputs: RawOptions | None = None
    copies: int = 1

    def __post_init__(self) -> None:
        device_named(self.device)
        stages: object = self.stages
        if not (isinstance(stages, tuple) and stages and all(isinstance(s, Stage) for s in stages)):
            raise InputError(f"a plan needs a tuple of stages, not {stages!r}")
        for stage in self.stages if self.reloadable else ():
            stage.require(stage.can_reload, "its weights are built in, so it is not reloadable")
        if type(self.copies) is not int or self.copies < 1:
            raise InputError(
                f"a plan needs a whole number of copies from 1 up, not {self.copies!r}"
            )
        if self.copies > 1 and (
            self.loads_weights or self.raw_inputs or self.stages[0].reads_images
        ):
            raise InputError("copies cannot load their weights, or take raw inputs or pixels")

    @property
    def setting(self) -> Setting:
        return Setting(device_named(self.device), self.low_latency, self.reloadable)

    @property
    def uses_spram(self) -> bool:
        return any(stage.uses_spram for stage in self.stages)

    @property
    def loads_weights(self) -> bool:
        return self.uses_spram or self.reloadable

    def split(self, layers: Sequence[Layer]) -> Iterator[Sequence[Layer]]:
        """The layers of each stage."""
        if (planned := sum(stage.layers for stage in self.stages)) != len(layers):
            raise InputError(f"the plan is for {planned} layers, and the network has {len(layers)}")
        for stage in self.stages:
            yield layers[: stage.layers]
            layers = layers[stage.layers :]

    def __str__(self) -> str:
        chain = ", then ".join(["encoder"] * bool(self.raw_inputs) + [*map(str, self.stages)])
        return f"{self.copies} copies of: " * (self.copies > 1) + chain

    def to_dict(self) -> dict[str, Any]:
        stages = [{"kind": stage.kind, **stage.to_dict()} for stage in self.stages]
        raw = self.raw_inputs and asdict(self.raw_inputs)
        fields = vars(self) | {"stages": stages, "raw_inputs": raw}
        return {name: value for name, value in fields.items() if value is not None}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Plan":
        stages = tuple(
            KINDS[stage.pop("kind")].from_dict(stage) for stage in map(dict, fields["stages"])
        )
        raw = RawOptions(**fields["raw_inputs"]) if "raw_inputs" in fields else None
        parts: dict[str, Any] = {"stages": stages, "raw_inputs": raw}
        return cls(**fields | parts)
