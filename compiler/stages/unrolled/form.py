"""`Form`: one way to unroll a layer."""

from abc import ABC, abstractmethod
from typing import ClassVar

from amaranth.lib import wiring

from xnorforge.compiler.cells import StockCounts
from xnorforge.hw.fabric import Fabric


class Form(ABC):
    """A layer's logic for one family."""

    #: That of the plan's choice, and the heading of its `cells` in a tally.
    name: ClassVar[str]

    @property
    @abstractmethod
    def latency(self) -> int: ...

    @property
    @abstractmethod
    def cells(self) -> float: ...

    @property
    def least_latency(self) -> int:
        """A bound that is quick to find, as `least_cells` is."""
        return self.latency

    @property
    def least_cells(self) -> float:
        return self.cells

    @property
    def registers(self) -> int:
        """Only a form that may run out of them before its cells need count them."""
        return 0

    @property
    @abstractmethod
    def stock_counts(self) -> StockCounts: ...

    @abstractmethod
    def component(self, fabric: Fabric) -> wiring.Component: ...
