"""An engine's program: a job for each layer, which is three nested loops.

for each pass, of `pe` neurons
    for each term, a plane of weights against a plane of inputs
        for each word, of `simd` inputs
            one step
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from xnorforge.hw.pipeline import address_width
from xnorforge.hw.terms import Term


class Job(NamedTuple):
    """Passes start `stride` steps apart, so that each can drain before the next one ends.

    A job that drains into levels has `thresholds`. After its last step, its last comparison takes
    `final` more, and its last store `tail` more. Its input starts at `first_word` of the
    activations that a frame stores, or is the sample.
    """

    passes: int
    terms: tuple[Term, ...]
    words: int
    stride: int
    thresholds: int = 0
    final: int = 0
    tail: int = 0
    start: int = 0
    first_word: int = 0

    @property
    def busy(self) -> int:
        """The steps of a pass."""
        return len(self.terms) * self.words

    @property
    def input_planes(self) -> int:
        return self.terms[-1].input_plane + 1

    @property
    def input_words(self) -> int:
        return self.input_planes * self.words

    @property
    def length(self) -> int:
        return (self.passes - 1) * self.stride + self.busy

    @property
    def end(self) -> int:
        return self.start + self.length

    def comparisons(self, parts: int) -> int:
        """All that it takes to drain its passes, of so many `parts` each."""
        return (self.passes - 1) * parts * self.thresholds + self.final + 1

    @property
    def rows(self) -> int:
        """Its words of weights, which the planes of its input share."""
        return self.passes * (self.terms[-1].weight_plane + 1) * self.words


class Ring(NamedTuple):
    """Where activations lie: a frame's word n is at `(first + n | fixed) % 2**width`.

    With high bits `fixed`, later layers go round and reuse the words of earlier ones.
    """

    width: int
    first: int
    fixed: int = 0

    def address(self, number: int) -> int:
        return (self.first + number | self.fixed) % (1 << self.width)


@dataclass(frozen=True)
class Program:
    """`jobs` are in the order of the layers. The `frame` holds them all, and repeats."""

    jobs: tuple[Job, ...]
    frame: int
    ring: Ring

    @property
    def order(self) -> list[int]:
        """The layers, in the order of work."""
        return sorted(range(len(self.jobs)), key=lambda layer: self.jobs[layer].start)

    @property
    def lag(self) -> int:
        """Frames from the one that reads a batch to the one that answers it."""
        return sum(job.start < before.start for before, job in pairwise(self.jobs))

    @property
    def passes(self) -> int:
        return sum(job.passes for job in self.jobs)

    @property
    def rows(self) -> int:
        return sum(job.rows for job in self.jobs)

    @property
    def terms(self) -> int:
        return sum(len(job.terms) for job in self.jobs)

    @property
    def stored_words(self) -> int:
        """The words of activations that a lane stores in each frame."""
        return sum(job.input_words for job in self.jobs[1:])

    @cached_property
    def term_fields(self) -> dict[str, int]:
        """The width of each field of `term_entries`."""
        jumps = any(term.input_plane for job in self.jobs for term in job.terms)
        most_planes = max((job.input_planes for job in self.jobs[1:]), default=1)
        return {
            "address": self.ring.width,
            "from_sample": 1,
            "double": int(any(job.terms[0].shift for job in self.jobs)),
            "adds_sum": int(any(job.terms[-1].adds_sum for job in self.jobs)),
            "word_jump": address_width(most_planes),
            "row_jump": address_width(self.rows) * jumps,
        }

    def term_entries(self) -> Iterator[dict[str, int]]:
        """What happens as each term opens. Rows of weights follow each other but for `row_jump`.

        A sample lies plane after plane. Activations lie word after word, with the planes of each
        together and the lowest first, so a term jumps over the others.
        """
        for layer, job in enumerate(self.jobs):
            for before, term in pairwise([Term(job.terms[0].shift, -1, 0), *job.terms]):
                stored = job.first_word + job.input_planes - 1 - term.input_plane
                yield {
                    "address": self.ring.address(stored) if layer else term.input_plane * job.words,
                    "from_sample": layer == 0,
                    "double": term.shift < before.shift,
                    "adds_sum": term.adds_sum,
                    "word_jump": job.input_planes - 1 if layer else 0,
                    "row_jump": (term.weight_plane - before.weight_plane - 1) * job.words,
                }
