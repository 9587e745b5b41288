"""`Drain`: how the totals of a pass leave an array."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Drain:
    """How a pass's results leave the array: its first `columns`, in `parts` parts, one a clock."""

    columns: int
    parts: int = 1

    @cached_property
    def width(self) -> int:
        return -(-self.columns // self.parts)

    def passes(self, neurons: int) -> int:
        return -(-neurons // self.columns)

    def useful_parts(self, neurons: int) -> int:
        """The parts of a layer's passes, up to the last that holds one of its neurons."""
        whole_passes, rest = divmod(neurons, self.columns)
        return whole_passes * self.parts + -(-rest // self.width)

    def last_parts(self, neurons: int) -> int:
        """Those of the last pass."""
        return (self.useful_parts(neurons) - 1) % self.parts + 1

    def parts_per_word(self, simd: int) -> int:
        return max(1, simd // self.width)
