"""The order of an engine's layers within a frame, and where their activations lie.

A layer must wait for the one before it to leave the pipeline. To fill that wait, a layer may stand
ahead of the one that feeds it, and so work on the batch of the frame before.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, pairwise, zip_longest

from xnorforge.compiler.lowering import Affine
from xnorforge.hw.drain import Drain
from xnorforge.hw.engine.program import Job, Program, Ring
from xnorforge.hw.engine.shape import Datapath
from xnorforge.hw.pipeline import address_width


def make_jobs(layers: Sequence[Affine], simd: int, hidden: Drain, head: Drain) -> list[Job]:
    """They have no place in the frame yet."""
    jobs: list[Job] = []
    words = -(-layers[0].inputs // simd)
    for layer in layers:
        busy, readout, is_last = words * len(layer.terms), layer.readout, layer is layers[-1]
        if is_last and readout.kind != "levels":
            return [
                *jobs,
                Job(head.passes(layer.neurons), layer.terms, words, max(busy, head.parts)),
            ]
        thresholds, passes = readout.thresholds, hidden.passes(layer.neurons)
        stride = max(busy, hidden.parts * thresholds)
        final = hidden.last_parts(layer.neurons) * thresholds - 1
        tail = final if is_last else final + readout.field_width - 1
        jobs.append(Job(passes, layer.terms, words, stride, thresholds, final, tail))
        words = -(-hidden.useful_parts(layer.neurons) // hidden.parts_per_word(simd))
    return jobs


def schedule(layers: Sequence[Affine], datapath: Datapath, in_order: bool, pace: int) -> Program:
    """The shortest frame that gives each sample at least `pace` clocks."""
    lanes, beats = datapath.array.lanes, layers[0].beats(datapath.array.simd)
    jobs = make_jobs(layers, datapath.array.simd, datapath.hidden, datapath.head)
    head, stored_words = jobs[-1], sum(job.input_words for job in jobs[1:])
    shortest = max(
        lanes * pace,
        # The next batch arrives, around the stores; its first sample must be a clock earlier.
        lanes * (beats + 1) + stored_words + 2 + (lanes == 1),
        # The answers leave before the next are gathered.
        head.length - head.busy + datapath.head_steps + lanes,
        datapath.result_time + 1,  # only two frames are ever in the pipeline
    )
    options = []
    for order in [range(len(jobs))] if in_order else _orders(len(jobs)):
        starts, frame, lag = _place(jobs, order, datapath.turnaround)
        # The last read of a sample comes before the write that replaces it.
        sample_freed = starts[0] + jobs[0].length + datapath.address_time - beats - 2
        used = max(start + job.length + job.tail for start, job in zip(starts, jobs, strict=True))
        frame = -(-max(frame, shortest, sample_freed, used) // lanes) * lanes
        options.append((frame, lag * frame + starts[-1], starts))
    frame, _, starts = min(options)

    # One counter numbers the stores, so the layers' outputs follow each other in the order of work.
    first_words, stored = [0] * len(jobs), 0
    for layer in sorted(range(1, len(jobs)), key=lambda layer: starts[layer - 1]):
        first_words[layer], stored = stored, stored + jobs[layer].input_words
    jobs = [
        job._replace(start=start, first_word=word)
        for job, start, word in zip(jobs, starts, first_words, strict=True)
    ]
    return Program(tuple(jobs), frame, _ring(jobs, frame, beats))


def _ring(jobs: Sequence[Job], frame: int, beats: int) -> Ring:
    """The activations follow the sample, unless going round a ring makes the memory smaller."""
    plain = Ring(address_width(beats + sum(job.input_words for job in jobs[1:])), beats)
    for size in (1 << bits for bits in range(plain.width)):
        width = address_width(beats + size)
        if width < plain.width and _can_share(jobs, frame, size):
            return Ring(width, 0, (1 << width) - size)
    return plain


def _can_share(jobs: Sequence[Job], frame: int, size: int) -> bool:
    """Whether in a ring of `size` words no layer's output is overwritten before it is read."""
    lives = [
        (
            _Arc(job.first_word, job.input_words, size),
            _Arc(before.start, job.end - before.start, frame),
        )
        for before, job in pairwise(jobs)
    ]
    return all(job.input_words <= size for job in jobs[1:]) and not any(
        words.meets(other_words) and steps.meets(other_steps)
        for (words, steps), (other_words, other_steps) in combinations(lives, 2)
    )


class _Arc:
    """Numbers from `start`, on a circle. A `length` of 0 or less goes on into the next turn."""

    def __init__(self, start: int, length: int, circle: int) -> None:
        self.start, self.length, self.circle = start, (length - 1) % circle + 1, circle

    def meets(self, other: "_Arc") -> bool:
        ahead = (other.start - self.start) % self.circle
        return ahead < self.length or self.circle - ahead < other.length


def _orders(count: int) -> Iterator[Sequence[int]]:
    """Forwards, backwards, and the early layers alternating with the late ones."""
    yield range(count)
    yield range(count - 1, -1, -1)
    early, late = range((count + 1) // 2), range((count + 1) // 2, count)
    for runs in ((early, late), (late, early)):
        yield [layer for layer in chain.from_iterable(zip_longest(*runs)) if layer is not None]


def _place(jobs: list[Job], order: Sequence[int], turnaround: int) -> tuple[list[int], int, int]:
    """Each layer's first step, the frame's length, and how many frames a batch waits over."""
    starts: dict[int, int] = {}

    def input_ready(layer: int) -> int:
        # A pass reads the newest word last.
        before, job = jobs[layer - 1], jobs[layer]
        stored = starts[layer - 1] + before.length - 1 + before.tail
        return stored + turnaround - (job.words - 1)

    frame = drained = 0
    for layer in order:
        job = jobs[layer]
        # Its first pass may not end while an earlier job still drains.
        start = max(frame, drained - job.busy + 1) if job.thresholds else frame
        starts[layer] = max(start, input_ready(layer)) if layer - 1 in starts else start
        frame = starts[layer] + job.length
        drained = frame + job.tail if job.thresholds else drained
    lagging = [layer for layer in range(1, len(jobs)) if starts[layer] < starts[layer - 1]]
    frame = max([frame, *(input_ready(layer) - starts[layer] for layer in lagging)])
    return [starts[layer] for layer in range(len(jobs))], frame, len(lagging)
