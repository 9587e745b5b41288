"""Refusing a network that would not fit in memory, before any of it is allocated."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from xnorforge.base.errors import InputError
from xnorforge.model import limits

# Latent weights, gradients, Adam's three arrays, signs, and the last checkpoint.
BYTES_A_SYNAPSE = 28
# Folding holds one layer in float64, several times over.
BYTES_A_FOLDED_SYNAPSE = 40
BYTES_AN_ACTIVATION = 20
# The refit of real outputs solves a square system in float64.
BYTES_A_GRAM_ENTRY = 24
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_room(widths: Sequence[int], samples: int, calibration: int, refits_head: bool) -> None:
    limits.require_layers_within(list(pairwise(widths)))
    layers = [a * b for a, b in pairwise(widths)]
    needed = (
        BYTES_A_SYNAPSE * sum(layers)
        + BYTES_A_FOLDED_SYNAPSE * max(layers)
        + BYTES_AN_ACTIVATION * min(samples, calibration) * max(widths)
        + BYTES_A_GRAM_ENTRY * refits_head * widths[-2] ** 2
        + 2 * samples * widths[0]
    )
    require_bytes(widths, needed)


def require_bytes(widths: Sequence[int], needed: int) -> None:
    if needed > (free := free_bytes()):
        raise InputError(
            f"training {'-'.join(map(str, widths))} needs about {needed / 1e9:.1f} GB of memory, "
            f"and {free / 1e9:.1f} GB is free; give smaller --hidden widths or fewer --bits"
        )


def free_bytes() -> int:
    """The least that the machine, a container and `ulimit -v` leave, where those exist."""
    process = psutil.Process()
    used, rooms = process.memory_info(), [psutil.virtual_memory().available]
    with suppress(OSError, ValueError):
        rooms.append(int(CONTAINER_LIMIT.read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        rooms.append(limit - used.vms)
    return int(min(rooms))
