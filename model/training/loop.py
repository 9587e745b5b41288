"""Training from start to finish."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from xnorforge.base.errors import CheckError, InputError
from xnorforge.model.network import CutEncoder, Encoder, Integers, Network
from xnorforge.model.reading import Array
from xnorforge.model.training import batches, holdout
from xnorforge.model.training.dense_run import DenseRun
from xnorforge.model.training.encoders import fit_encoder
from xnorforge.model.training.features import as_features, refuse_labels_as_feature, training_range
from xnorforge.model.training.run import Lesson, Run
from xnorforge.model.training.settings import Settings, Share
from xnorforge.model.training.tasks import Classification, Regression, choose_task
from xnorforge.model.training.teacher import MADE_UP_SAMPLES, Teacher, can_teach

CHECKPOINTS = 40
TRIAL_SHARE, TRIAL_STEPS = 0.25, 1000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    """`score` is the `metric` that the golden model gives `network` on the rows `held_out`.

    Those rows decide nothing in training, and `interval` is the score's 95% confidence interval.
    With nothing held out the score is on the training rows, and has no interval. For real outputs,
    `error_bound` is the most that fixed point can add to an error.
    """

    network: Network
    metric: str
    score: float
    held_out: Integers
    error_bound: float | None
    interrupted: bool = False
    interval: tuple[float, float] | None = None


def train(
    data: ArrayLike,
    labels: ArrayLike,
    settings: Settings | None = None,
    on_checkpoint: Callable[[Trained], None] | None = None,
    share: Share | None = None,
) -> Trained:
    """Return the best checkpoint, and pass the best so far to `on_checkpoint` on the way.

    Ctrl-C ends training early, with the best so far marked `interrupted`. `share` stands for the
    `board` and `max_cells` of the settings, and `xnorforge.train` makes it from those.
    """
    training = _Training(data, labels, settings or Settings(), share)
    run, best, least_fault = training.run, None, math.inf
    stops = {math.ceil(run.steps * count / CHECKPOINTS) for count in range(1, CHECKPOINTS + 1)}
    try:
        for step in sorted(stops):
            loss = run.advance(step)
            latest = training.checkpoint()
            fault = run.fault(latest.network)
            if fault <= least_fault and (share is None or share(latest.network) <= 1):
                best, least_fault = latest, fault
            if best and on_checkpoint:
                on_checkpoint(best)
            percent = 100 * step // run.steps
            log.info("%3d%%  loss %.4f  %s %.4g", percent, loss, latest.metric, latest.score)
    except KeyboardInterrupt:
        if best is None:
            raise
        return replace(best, interrupted=True)
    if best is None:
        raise CheckError("no checkpoint fitted the chip; give smaller --hidden widths")
    return best


class _Training:
    def __init__(
        self, given: ArrayLike, labels: ArrayLike, settings: Settings, share: Share | None
    ) -> None:
        if settings.is_bounded and share is None:
            raise InputError("to train for a board or a number of cells, call xnorforge.train")
        self.rng = np.random.default_rng(settings.seed)
        data, self.columns = as_features(given)
        task = choose_task(labels, len(data), settings)
        if isinstance(task, Classification):
            refuse_labels_as_feature(data, self.columns, task)
        self.groups = holdout.equal_rows(data)
        rows, self.held_out = holdout.split(self.groups, settings.validation, self.rng)
        _note_copies(self.groups, self.held_out)
        shift = batches.default_shift(data) if settings.shift is None else settings.shift
        images = shift > 0 or batches.is_images(data)
        kind: type[Run] = DenseRun
        if settings.sparse:
            # These import Numba, for which nothing else should wait.
            from xnorforge.model.training.sparse.run import SparseRun
            from xnorforge.model.training.sparse.sizing import with_sizes

            kind, settings = SparseRun, with_sizes(settings, data[rows], task, share)
        self.settings, self.kind = settings, kind
        encoder = fit_encoder(data[rows], images, settings.encoding, settings.bits)
        self.range = training_range(data[rows], images)

        widths = (encoder.width, *settings.widths, task.outputs)
        is_regression = isinstance(task, Regression)
        is_small = is_regression and not images and can_teach(data, self.groups[rows])
        samples = len(data) + is_small * MADE_UP_SAMPLES
        kind.require_room(widths, samples, is_regression)

        per_epoch = batches.steps_per_epoch(len(rows))
        steps = kind.steps_for(settings.epochs, per_epoch)
        log.info(
            "%s with %s, on %s; %d samples and %d held out, %d epochs, shift %d",
            *(type(task).__name__.lower(), "-".join(map(str, widths))),
            *(_describe(encoder), len(rows), len(self.held_out), steps // per_epoch, shift),
        )
        self.lesson = Lesson.of(encoder, data, task, rows, images)
        lesson = self._better_lesson(data, steps) if is_small else self.lesson
        self.run = kind(lesson, settings, shift, steps, self.rng)

    def checkpoint(self) -> Trained:
        network, error_bound = self.run.fold()
        network = replace(network, columns=self.columns, training_range=self.range)
        task, rows = self.lesson.task, self.held_out if len(self.held_out) else self.lesson.rows
        samples = holdout.independent_samples(self.groups[rows])
        score, interval = task.score(self.lesson.answers(network, rows), rows, samples)
        trained = Trained(network, task.metric, score, self.held_out, error_bound)
        return replace(trained, interval=interval) if len(self.held_out) else trained

    def _better_lesson(self, data: Array, steps: int) -> Lesson:
        """A teacher's samples, if it beats a short trial run on rows that neither has seen."""
        lesson, task, rows = self.lesson, self.lesson.task, self.lesson.rows
        assert isinstance(task, Regression)
        teacher = Teacher(data[rows], task.values[rows], self.groups[rows])
        seen, unseen = holdout.split(self.groups[rows], TRIAL_SHARE, self.rng)
        trial = self.kind(
            lesson.only(rows[seen]), self.settings, 0, min(steps, TRIAL_STEPS), self.rng
        )
        trial.advance(trial.steps)
        answers = lesson.answers(trial.fold()[0], rows[unseen])
        if task.cost(answers, rows[unseen]) <= task.cost(teacher.left_out[unseen], rows[unseen]):
            return lesson
        log.info("the samples are few, so the network learns from a smooth fit to them")
        made_up, values = teacher.make_up(self.rng)
        taught = Regression(values, self.settings.tolerance)
        return Lesson.of(lesson.encoder, made_up, taught, np.arange(len(values)))


def _note_copies(groups: Integers, held_out: Integers) -> None:
    distinct = int(groups.max()) + 1
    if len(held_out) and 2 * distinct <= len(groups):
        log.warning(
            "only %d samples differ, and %d of those are held out with all their copies; "
            "--validation 0 trains on every one",
            *(distinct, len(np.unique(groups[held_out]))),
        )


def _describe(encoder: Encoder) -> str:
    if isinstance(encoder, CutEncoder):
        cuts = encoder.cuts.shape[1]
        return "one cut a feature" if cuts == 1 else f"a thermometer of {cuts} cuts a feature"
    return f"{encoder.bits}-bit integers"
