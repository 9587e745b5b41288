"""`Levels`: the integers that an activation can take."""

from dataclasses import dataclass, fields
from operator import index

from xnorforge.base.errors import InputError


@dataclass(frozen=True)
class Levels:
    """The integers `lowest + step * k`, for each k below `count`. The hardware stores k."""

    lowest: int
    step: int
    count: int

    def __post_init__(self) -> None:
        for field in fields(self):
            # Neither Amaranth nor JSON takes numpy's integers.
            object.__setattr__(self, field.name, index(getattr(self, field.name)))
        if self.step < 1 or self.count < 2:
            raise InputError(
                f"invalid network: {self} needs a step of at least 1 and a count of at least 2; "
                "correct it"
            )

    @property
    def highest(self) -> int:
        return self.lowest + self.step * (self.count - 1)

    @property
    def bits(self) -> int:
        return (self.count - 1).bit_length()

    @property
    def largest(self) -> int:
        """The greatest magnitude."""
        return max(self.highest, -self.lowest)


SIGNS = Levels(-1, 2, 2)
