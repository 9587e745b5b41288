"""`Target`: what a user asks of the planner."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

from xnorforge.base.errors import InputError
from xnorforge.compiler.device import Device
from xnorforge.compiler.export.axi import require_stream_width
from xnorforge.compiler.plan import Plan
from xnorforge.model.raw_format import RawOptions

Goal = Literal["throughput", "latency", "area"]


class Surcharge(NamedTuple):
    """What a link takes beyond the serial one, which the estimate of a build counts anyway.

    For a `stock` design it is what a bus takes beyond the streams.
    """

    cells: int = 0
    brams: int = 0


NO_SURCHARGE = Surcharge()


@dataclass(frozen=True)
class Target:
    """With no goal, `cycles` asks for the smallest design that meets it, and else the fastest.

    A `stock` design is for the user's own tools, behind AXI4-Stream ports of `width` bits. Any
    other is for `build`. `max_cells` and `max_brams` bound all of it, wrapper or link included.
    With `raw_inputs` the encoder is on the chip, and `RawOptions` explains the two after it.
    """

    device: Device | None = None
    cycles: int | None = None
    goal: Goal | None = None
    reloadable: bool = False
    max_cells: int | None = None
    max_brams: int | None = None
    stock: bool = False
    width: int | None = None
    link: Surcharge = NO_SURCHARGE
    raw_inputs: bool = False
    raw_bits: int | None = None
    raw_scale: float | None = None

    @classmethod
    def like(cls, plan: Plan) -> "Target":
        """For other plans on the same chip, which take the same inputs and weights."""
        raw = plan.raw_inputs or RawOptions()
        target = cls(plan.setting.device, reloadable=plan.reloadable)
        return replace(
            target, raw_inputs=bool(plan.raw_inputs), raw_bits=raw.bits, raw_scale=raw.scale
        )

    @property
    def raw_options(self) -> RawOptions | None:
        return RawOptions(self.raw_bits, self.raw_scale) if self.raw_inputs else None

    def __post_init__(self) -> None:
        goals = get_args(Goal)
        if self.goal not in (None, *goals):
            raise InputError(f"the goal is {self.goal!r}, but must be one of {', '.join(goals)}")
        bounds = (
            ("--cycles", self.cycles, 1),
            ("--max-cells", self.max_cells, 1),
            ("--max-brams", self.max_brams, self.link.brams),
        )
        for flag, value, least in bounds:
            if value is not None and value < least:
                raise InputError(f"{flag} is {value}, but must be at least {least}")
        require_stream_width(self.width)
        if self.raw_options is None and (self.raw_bits, self.raw_scale) != (None, None):
            raise InputError(
                "--raw-bits and --raw-scale describe raw inputs; give --raw-inputs too"
            )
