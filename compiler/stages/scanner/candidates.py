"""The scanners worth weighing: for each pace, those that keep it with the fewest cells and blocks.

A layer's cost depends on its neighbours only through the words between them. So for one pace, the
best folds follow layer by layer, keeping the cheapest way to each word and each count of blocks.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import isqrt
from typing import NamedTuple

from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.stages.scanner.folds import Fold, Job
from xnorforge.compiler.stages.scanner.options import Options, Way
from xnorforge.compiler.stages.stage import Candidate, Setting, Size, Stage

# Paces that are nearer than this are not told apart.
SPACING = 1.025
# A lone image takes at least this share of the pace in each layer, or very nearly.
LATENCY_SHARE = 0.4


class _Chain(NamedTuple):
    """Folds for the first layers, and what they take together."""

    cells: float
    blocks: int
    sprams: int
    cycles: int
    folds: tuple[Fold, ...]

    def then(self, way: Way) -> "_Chain":
        taken = self.cells + way.cells, self.blocks + way.blocks, self.sprams + way.sprams
        return _Chain(*taken, max(self.cycles, way.cycles), (*self.folds, way.fold))


class ScannerCandidates:
    """A rough candidate stands for a range of paces, and refines into its two halves."""

    def __init__(
        self, layers: Sequence[Affine], setting: Setting, make: Callable[[Sequence[Fold]], Stage]
    ) -> None:
        self.device, self.make = setting.device, make
        self.options = [Options(Job.of(layer, layer is layers[-1]), setting) for layer in layers]
        self.image = self.options[0].job.geometry.image

    def __iter__(self) -> Iterator[Candidate]:
        slowest = max(options.slowest for options in self.options)
        for spram in sorted({False, self.device.sprams > 0}):
            yield from self.rough(self.image.pixels, self.chains(slowest, spram), spram)

    def rough(self, fastest: int, chains: Sequence[_Chain], spram: bool) -> Iterator[Candidate]:
        """For the paces from `fastest` to the one that gave these `chains`."""
        if chains:
            cells, blocks = chains[-1].cells, chains[0].blocks
            refine = partial(self.refine, fastest, chains, spram)
            yield Candidate(self.size(fastest, cells, blocks), self.make(chains[-1].folds), refine)

    def refine(self, fastest: int, chains: Sequence[_Chain], spram: bool) -> Iterator[Candidate]:
        slowest = max(chain.cycles for chain in chains)
        if slowest <= fastest * SPACING or not self.fits(chains):
            for chain in chains:
                size = self.size(chain.cycles, chain.cells, chain.blocks)
                yield Candidate(size, self.make(chain.folds))
            return
        middle = isqrt(fastest * slowest)
        yield from self.rough(middle + 1, chains, spram)
        yield from self.rough(fastest, self.chains(middle, spram), spram)

    def size(self, cycles: int, cells: float, blocks: int) -> Size:
        return Size(cycles, int(cycles * max(1, LATENCY_SHARE * len(self.options))), cells, blocks)

    def fits(self, chains: Sequence[_Chain]) -> bool:
        return chains[-1].cells <= self.device.luts and chains[0].blocks <= self.device.brams

    def chains(self, pace: int, spram: bool) -> list[_Chain]:
        """From the fewest blocks to the fewest cells. One has too many blocks only if all do."""
        ends = {self.image.channels: [_Chain(0, 0, 0, self.image.pixels, ())]}
        for options in self.options:
            longer: dict[int, dict[tuple[int, int], tuple[float, _Chain, Way]]] = {}
            for word_in, chains in ends.items():
                for way in options.ways(word_in, pace, spram):
                    best = longer.setdefault(way.fold.word, {})
                    for chain in chains:
                        key = chain.blocks + way.blocks, chain.sprams + way.sprams
                        if key not in best or chain.cells + way.cells < best[key][0]:
                            best[key] = chain.cells + way.cells, chain, way
            ends = {
                word: self.front([chain.then(way) for _, chain, way in best.values()])
                for word, best in longer.items()
            }
        whole = [c._replace(sprams=0) for each in ends.values() for c in each if c.sprams >= spram]
        return self.front(whole)

    def front(self, chains: Sequence[_Chain]) -> list[_Chain]:
        """Those that no other with as many SPRAMs beats both in blocks and in cells."""
        kept: dict[int, list[_Chain]] = {}
        for chain in sorted(chains, key=lambda chain: (chain.blocks, chain.cells)):
            rivals = kept.setdefault(chain.sprams, [])
            if not rivals or (chain.cells < rivals[-1].cells and chain.blocks <= self.device.brams):
                rivals.append(chain)
        return [c for sprams, each in kept.items() if sprams <= self.device.sprams for c in each]
