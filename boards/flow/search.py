"""Tries seeds, several at once, for as long as more are likely to raise the clock."""

import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import psutil

from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.nextpnr import RouterProgress, Watch
from xnorforge.boards.flow.pll import Clock
from xnorforge.boards.flow.routing import Routed

# Each further seed takes as long as the first, and is less likely to beat the best so far. So the
# search ends after this many, or after this many in a row that bring no faster clock.
MOST_SEEDS, MOST_FRUITLESS_SEEDS = 12, 3
# One seed may fail by bad luck. When this many fail before any routes, the design is to blame.
MOST_FAILED_SEEDS = 2
# A router that jams does so early. One with less than this share of its connections left is slow
# only for want of CPU, and gets this many times as long.
UNJAMMED_SHARE, UNJAMMED_TIME_FACTOR = 0.6, 4
REPORT_SECONDS = 30  # often enough to show that a long run is alive

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Limits:
    """`deadline` is on `time.monotonic`'s scale. It cuts no run short before one has ended well."""

    deadline: float
    router_seconds: float
    seeds: int | None = None


@dataclass(frozen=True)
class Found:
    routed: Routed
    clock: Clock
    seeds_tried: int


class _CalledOffError(Exception):
    pass


def count_workers() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def search_seeds(
    route: Callable[[int, Watch], Routed], clock_for: Callable[[float], Clock], limits: Limits
) -> Found:
    """Seeds are judged in order, so the number of cores matters only when time runs out."""
    most_seeds = limits.seeds or MOST_SEEDS
    runs = _Runs(route, limits)
    ceiling = clock_for(float("inf"))
    best: tuple[Routed, Clock] | None = None
    failures: list[NoFitError] = []
    tried = last_gain = 0
    with ThreadPoolExecutor(min(count_workers(), MOST_FRUITLESS_SEEDS + 1)) as pool:
        try:
            for future in [pool.submit(runs.run, seed + 1) for seed in range(most_seeds)]:
                try:
                    routed = future.result()
                except _CalledOffError:
                    continue
                except NoFitError as failure:
                    failures.append(failure)
                    # Too many cells is too many for any seed; other failures get a second chance.
                    if best is None and (failure.share or len(failures) == MOST_FAILED_SEEDS):
                        raise
                    log.info("Seed %d failed: %s", tried + 1, failure)
                else:
                    clock = clock_for(routed.fmax_mhz)
                    log.info("Seed %d reaches %.1f MHz", routed.seed, routed.fmax_mhz)
                    if best is None or clock.mhz > best[1].mhz:
                        best, last_gain = (routed, clock), tried + 1
                tried += 1
                hopeful = limits.seeds or tried - last_gain < MOST_FRUITLESS_SEEDS
                if best and (best[1] == ceiling or not hopeful):
                    break
        finally:
            runs.over.set()
    if best is None:
        raise failures[0]
    return Found(*best, tried)


class _Runs:
    """What the threads share: whether to go on, and how long a run takes."""

    def __init__(self, route: Callable[[int, Watch], Routed], limits: Limits) -> None:
        self.route, self.limits = route, limits
        self.over = Event()
        self.durations: list[float] = []
        self.first_arcs: dict[int, int] = {}
        self.last_report = time.monotonic()

    def run(self, seed: int) -> Routed:
        start = time.monotonic()
        self._go_on_until(start + max(self.durations, default=0))
        routed = self.route(seed, lambda progress: self._watch(seed, start, progress))
        self.durations.append(time.monotonic() - start)
        return routed

    def _go_on_until(self, moment: float) -> None:
        if self.over.is_set() or (self.durations and moment > self.limits.deadline):
            raise _CalledOffError

    def _router_allowance(self, seed: int, progress: RouterProgress) -> float:
        first_arcs = self.first_arcs.setdefault(seed, progress.arcs_left)
        unjammed = progress.arcs_left < UNJAMMED_SHARE * first_arcs
        return self.limits.router_seconds * (UNJAMMED_TIME_FACTOR if unjammed else 1)

    def _watch(self, seed: int, start: float, progress: RouterProgress | None) -> None:
        now = time.monotonic()
        self._go_on_until(now)
        if progress and progress.seconds > self._router_allowance(seed, progress):
            raise NoFitError(
                f"the router has {progress.arcs_left:,} connections left "
                f"after {progress.seconds:.0f} s"
            )
        if now - self.last_report > REPORT_SECONDS:
            self.last_report = now
            doing = f"routing, {progress.arcs_left:,} connections left" if progress else "placing"
            log.info("Seed %d after %.0f s: %s", seed, now - start, doing)
