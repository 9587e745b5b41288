"""Fitting one netlist into its chip: with our placer, and with nextpnr's when ours jams."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.nextpnr import Watch
from xnorforge.boards.flow.options import Placer
from xnorforge.boards.flow.pll import Clock
from xnorforge.boards.flow.routing import Routed, pack_for, place_and_route
from xnorforge.boards.flow.search import Found, Limits, search_seeds
from xnorforge.boards.flow.synthesis import Netlist

log = logging.getLogger(__name__)


class Fitted(NamedTuple):
    """`placer` is the one that succeeded, and `notes` tell the user if it was a fallback."""

    found: Found
    placer: Placer
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fitting:
    """`pins` is the text of the pin constraints, and `clock_for` gives the clock for an fmax.

    The logic on the clock of each pin in `pin_clocks_mhz` must reach that frequency.
    """

    netlist: Netlist
    chip: Chip
    pins: str
    max_cells: int | None
    clock_for: Callable[[float], Clock]
    limits: Limits
    pin_clocks_mhz: Mapping[str, float]

    def fit(self, placer: Placer) -> Fitted:
        try:
            return Fitted(self._search(placer), placer)
        except NoFitError as failure:
            # Too many cells for our placer are too many for nextpnr's.
            if placer == "nextpnr" or failure.share is not None:
                raise
            return self._fall_back(failure)

    def _fall_back(self, jam: NoFitError) -> Fitted:
        log.warning("Our placer's layout failed (%s); trying nextpnr's placer", jam)
        try:
            found = self._search("nextpnr")
        except NoFitError as failure:
            # The next design goes to our placer first, so this failure's share does not size it.
            raise NoFitError(f"{jam}; with nextpnr's placer, {failure}") from failure
        note = f"our placer's layout failed ({jam}), so nextpnr's placer placed the design"
        return Fitted(found, "nextpnr", (note,))

    def _search(self, placer: Placer) -> Found:
        cells = pack_for(placer, self.netlist, self.chip, self.pins).luts
        if self.max_cells is not None and cells > self.max_cells:
            reason = f"it needs {cells:,} cells and --max-cells is {self.max_cells:,}"
            raise NoFitError(reason, self.max_cells / cells)

        def route(seed: int, watch: Watch) -> Routed:
            routed = place_and_route(self.netlist, self.chip, seed, self.pins, watch, placer)
            # No slower clock mends this, and it does not show in fmax.
            if "Hold/min time violation" in (routed.folder / "nextpnr.log").read_text("utf-8"):
                raise NoFitError("a register's hold time is missed")
            for pin, needed in self.pin_clocks_mhz.items():
                if (reached := routed.pin_clocks_mhz.get(pin, 0)) < needed:
                    raise NoFitError(f"the clock {pin} reaches {reached:.1f} MHz, not {needed:.1f}")
            return routed

        log.info("Placing and routing")
        return search_seeds(route, self.clock_for, self.limits)
