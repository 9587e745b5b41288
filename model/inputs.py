"""What a model knows of the data that it was made for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Column:
    """One column of a table. Its name is empty if the table has no header.

    A column of numbers is one feature. A column of `categories` is one feature for each: 1 for
    the sample's own and 0 for the others. An `ignored` column, such as row numbers, is none.
    """

    name: str = ""
    categories: tuple[str, ...] = ()
    ignored: bool = False

    @property
    def features(self) -> int:
        return 0 if self.ignored else len(self.categories) or 1

    def title(self, index: int) -> str:
        """How a message names the column, if it is at this index."""
        return f"column {self.name!r}" if self.name else f"column {index + 1}"


@dataclass(frozen=True, eq=False)
class TrainingRange:
    """Where each feature of the training data lay, but for its outliers.

    A sample's peak is its largest magnitude. Hardly any sample peaked below `least_peak`.
    """

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    least_peak: float
