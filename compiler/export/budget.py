"""How many samples a simulation can afford."""

from typing import NamedTuple

from xnorforge.compiler.design import Design


class Budget(NamedTuple):
    """A simulator's time goes with a large design's `products`, and with a small one's `clocks`."""

    fewest: int
    most: int
    products: int
    clocks: int

    def samples(self, design: Design) -> int:
        products, clocks = design.network.synapses, design.cycles_per_inference
        return max(self.fewest, min(self.most, self.products // products, self.clocks // clocks))
