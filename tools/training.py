"""Training for a chip: the trainer knows no hardware, so it gets the planner's estimate here."""

from collections.abc import Callable
from functools import partial

from numpy.typing import ArrayLike

from xnorforge.model import training
from xnorforge.model.network import Network
from xnorforge.model.training import Settings, Trained


def train(
    data: ArrayLike,
    labels: ArrayLike,
    settings: Settings | None = None,
    on_checkpoint: Callable[[Trained], None] | None = None,
) -> Trained:
    """Train a network. A sparse one is made to fit the `board` and `max_cells` of its settings.

    `on_checkpoint` gets the best so far at each checkpoint. Ctrl-C ends training early, and gives
    that marked `interrupted`.
    """
    share = _share_of_chip(settings) if settings and settings.is_bounded else None
    return training.train(data, labels, settings, on_checkpoint, share)


def _share_of_chip(settings: Settings) -> Callable[[Network], float]:
    # Only this kind of training waits for the compiler's imports.
    from xnorforge.boards.catalog import find_board
    from xnorforge.compiler.planning.planner import unrolled_share
    from xnorforge.compiler.planning.target import Target

    device = None if settings.board is None else find_board(settings.board).device
    return partial(unrolled_share, target=Target(device, max_cells=settings.max_cells))
