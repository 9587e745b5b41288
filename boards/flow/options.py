"""What a user can ask of a build, beside its target."""

from dataclasses import dataclass
from typing import Literal, get_args

from xnorforge.base.errors import InputError
from xnorforge.boards.transports import DEFAULT_TRANSPORT, Transport

Placer = Literal["own", "nextpnr"]
PLACERS: tuple[Placer, ...] = get_args(Placer)

#: The share of the clock that is kept for the PLL's jitter and for errors in the timing model.
MARGIN = 0.03
# More than these is likelier a slip of the keyboard than a wish.
LARGEST_MARGIN, LARGEST_SEEDS = 0.5, 1000


@dataclass(frozen=True)
class BuildOptions:
    """The search for a faster clock ends after `time_budget` seconds, once any design is routed.

    It tries `seeds` seeds, or by default two. With only a budget, it goes on while they pay.
    """

    time_budget: float | None = None
    seeds: int | None = None
    margin: float = MARGIN
    baud: int | None = None
    placer: Placer = "own"
    transport: Transport = DEFAULT_TRANSPORT

    def __post_init__(self) -> None:
        if self.time_budget is not None and not self.time_budget > 0:
            raise InputError(f"the time budget is {self.time_budget} s, but must be above 0")
        if self.seeds is not None and not 1 <= self.seeds <= LARGEST_SEEDS:
            raise InputError(
                f"the number of seeds is {self.seeds}, but must be from 1 to {LARGEST_SEEDS}"
            )
        if self.placer not in PLACERS:
            raise InputError(f"the placer is {self.placer!r}, but must be {' or '.join(PLACERS)}")
        if not 0 <= self.margin <= LARGEST_MARGIN:
            raise InputError(
                f"the margin is {100 * self.margin:g}%, but must be from 0 to {LARGEST_MARGIN:.0%}"
            )


def read_margin(margin: float | str) -> float:
    """3, "3%" and 0.03 are the same. A bare number below 1 is a share, the safer reading."""
    text = str(margin).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"the margin is {margin!r}, but must be a percentage such as 3") from None
    return number / 100 if text.endswith("%") or abs(number) >= 1 else number
