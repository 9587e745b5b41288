"""`Feed`: the integers that a core takes for a sample, which are its *inputs*."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import ArrayLike

from xnorforge.model.encoding import code_blocks
from xnorforge.model.golden import Codes, encode, evaluate
from xnorforge.model.network import Integers, Network
from xnorforge.model.reading import Array


class Feed:
    """The host encodes, so a core's inputs are the codes themselves. `RawFeed` is the other way."""

    def encode(self, network: Network, data: ArrayLike) -> Codes:
        """The inputs for which the core answers as `predict` does for the data."""
        return encode(network, data)

    def blocks(self, network: Network, samples: Array) -> Iterator[Codes]:
        """The same for the result of `as_samples`, a block of rows at a time."""
        return code_blocks(network, samples)

    def codes(self, inputs: Codes) -> Codes:
        """What the first layer gets."""
        return inputs

    def evaluate(self, network: Network, inputs: Codes) -> Integers:
        """What the core must answer."""
        return evaluate(network, self.codes(inputs))

    def examples(self, codes: Codes) -> Codes:
        """Inputs for a test, from made-up codes."""
        return codes

    def for_model(self, other: Network) -> "Feed":
        """The same core's, once it has the weights of `other`. Refuses what it cannot take."""
        return self

    def to_dict(self) -> dict[str, Any]:
        """What a host must know of it beyond the network, for JSON."""
        return {}


CODES = Feed()
