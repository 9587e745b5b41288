"""The scanners worth weighing: for each pace, those that keep it with the fewest cells and blocks.

A layer's cost depends on its neighbours only through the words between them. So for one pace, the
best folds follow layer by layer, keeping the cheapest way to each word and each count of blocks.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import isqrt
from typing import NamedTuple

from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages.scanner.folds import Fold, Scanned
from xnorforge.compiler.stages.scanner.options import Cost, Options, Way
from xnorforge.compiler.stages.stage import Candidate, Setting, Size, Stage

# Paces that are nearer than this are not told apart.
SPACING = 1.025
# A lone image takes at least this share of the pace in each layer, or very nearly.
LATENCY_SHARE = 0.4


class _Chain(NamedTuple):
    """Folds for the first layers, and what they take together."""

    cost: Cost
    cycles: int
    folds: tuple[Fold, ...]

    def then(self, way: Way) -> "_Chain":
        return _Chain(
            self.cost.plus(way.cost), max(self.cycles, way.cycles), (*self.folds, way.fold)
        )


class ScannerCandidates:
    """A rough candidate stands for a range of paces, and refines into its two halves."""

    def __init__(
        self, layers: Sequence[Affine], setting: Setting, make: Callable[[Sequence[Fold]], Stage]
    ) -> None:
        self.device, self.make = setting.device, make
        self.options = [
            Options(Scanned.of(layer, layer is layers[-1]), setting) for layer in layers
        ]
        self.image = self.options[0].scanned.geometry.image

    def __iter__(self) -> Iterator[Candidate]:
        slowest = max(options.slowest for options in self.options)
        for sprams in sorted({0, self.device.sprams}):
            yield from self.rough(self.image.pixels, self.chains(slowest, sprams), sprams)

    def rough(self, fastest: int, chains: Sequence[_Chain], sprams: int) -> Iterator[Candidate]:
        """For the paces from `fastest` to the one that gave these `chains`."""
        if chains:
            refine = partial(self.refine, fastest, chains, sprams)
            yield Candidate(self.bound(fastest, chains), self.make(chains[-1].folds), refine)

    def refine(self, fastest: int, chains: Sequence[_Chain], sprams: int) -> Iterator[Candidate]:
        slowest, least = max(chain.cycles for chain in chains), self.bound(fastest, chains)
        fits = least.luts <= self.device.luts and least.brams <= self.device.brams
        if slowest <= fastest * SPACING or not fits:
            for chain in chains:
                yield Candidate(self.bound(chain.cycles, [chain]), self.make(chain.folds))
            return
        middle = isqrt(fastest * slowest)
        yield from self.rough(middle + 1, chains, sprams)
        yield from self.rough(fastest, self.chains(middle, sprams), sprams)

    def bound(self, cycles: int, chains: Sequence[_Chain]) -> Size:
        latency = int(cycles * max(1, LATENCY_SHARE * len(self.options)))
        return Size(cycles, latency, min(c.cost.cells for c in chains), chains[0].cost.blocks)

    def chains(self, pace: int, sprams: int) -> list[_Chain]:
        """From the fewest blocks to the least burden. If they may take SPRAM, they all do."""
        ends = {self.image.channels: [_Chain(Cost(), self.image.pixels, ())]}
        for options in self.options:
            best: dict[int, dict[tuple[int, int], tuple[float, _Chain, Way]]] = {}
            for word_in, chains in ends.items():
                for way in options.ways(word_in, pace, sprams):
                    rivals, more = best.setdefault(way.fold.word, {}), way.cost
                    for chain in chains:
                        cost = chain.cost
                        key = cost.blocks + more.blocks, cost.sprams + more.sprams
                        burden = cost.burden + more.burden
                        if key[1] <= sprams and (key not in rivals or burden < rivals[key][0]):
                            rivals[key] = burden, chain, way
            ends = {
                word: self.front(chain.then(way) for _, chain, way in rivals.values())
                for word, rivals in best.items()
            }
        whole = (chain for chains in ends.values() for chain in chains)
        wanted = (chain for chain in whole if chain.cost.sprams or not sprams)
        return self.front(chain._replace(cost=chain.cost._replace(sprams=0)) for chain in wanted)

    def front(self, chains: Iterable[_Chain]) -> list[_Chain]:
        """Those that no other with as many SPRAMs beats. One has too many blocks only if all do."""
        kept, least = [], dict[int, float]()
        for chain in sorted(chains):
            blocks, sprams, burden, _ = chain.cost
            if sprams not in least or (burden < least[sprams] and blocks <= self.device.brams):
                least[sprams] = burden
                kept.append(chain)
        return kept
