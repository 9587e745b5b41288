"""`Plan`: how to compute a network. Everything else about a design follows from the two."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Form = Literal["engine", "streamed", "unrolled"]


@dataclass(frozen=True)
class Plan:
    """`form` is how the first layer is built.

    - "engine": one array of `pe` neurons by `lanes` samples by `simd` synapses runs every layer.
      Its first `head_pe` columns compute the last. A pass's results leave it over `drain` clocks
      in a hidden layer, and over `head_drain` clocks in a class head.
    - "streamed": the first layer takes `simd` inputs a clock into all its neurons at once, and the
      rest are unrolled.
    - "unrolled": every layer is, and a sample of `simd` inputs is one beat.

    `prompt` orders an engine's layers for latency, where otherwise they overlap for throughput.
    With `spram` or `reloadable`, the weights are loaded after configuration. Memories that
    could be logic take block RAM only up to `max_brams`, or else up to all that the chip has.
    """

    device: str
    form: Form
    simd: int
    pe: int = 1
    lanes: int = 1
    head_pe: int = 1
    drain: int = 1
    head_drain: int = 1
    prompt: bool = False
    spram: bool = False
    reloadable: bool = False
    max_brams: int | None = None

    @property
    def loads_weights(self) -> bool:
        return self.spram or self.reloadable

    def __str__(self) -> str:
        if self.form == "engine":
            return f"engine of {self.pe} PE x {self.simd} SIMD x {self.lanes} lanes"
        return (
            "unrolled"
            if self.form == "unrolled"
            else f"streamed at {self.simd} SIMD, then unrolled"
        )

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Plan":
        return cls(**fields)
