"""The search for a plan: weigh candidates from the most promising, until none can win."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import heappop, heappush, nsmallest
from itertools import count
from math import inf, prod

from xnorforge.compiler.encoder import ways_to_grade
from xnorforge.compiler.estimate import core_cells, link_cells, spare_registers
from xnorforge.compiler.export.axi import axi_shape
from xnorforge.compiler.export.stock_cost import converter_cells, stock_estimate
from xnorforge.compiler.families import ANY_DEVICE
from xnorforge.compiler.lowering import Lowered, with_weights
from xnorforge.compiler.outline import Outline, outline
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.candidates import Lineup, copied_lineups, lineups
from xnorforge.compiler.planning.room import Room
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.stages.stage import Setting, Size
from xnorforge.model.feed import CODES
from xnorforge.model.network import Network
from xnorforge.model.raw_feed import RawFeed

# An estimate may be this much too low, and a design must stay within --max-cells all the same.
ESTIMATE_ERROR = 0.1
# The share of a chip's registers that can be placed and routed.
MOST_REGISTERS = 0.9
# SPRAM needs a host and a slower clock, so it must cut the cycles by more than this factor.
SPRAM_GAIN = 2
# Where no chip limits the block RAM, a block counts as this many cells.
CELLS_PER_BLOCK = 50
# The power of each measure in each goal. The small ones let a near tie go their measure's way.
POWERS = {
    "throughput": {"cycles": 1, "crowding": 0.5, "cells": 0.1, "latency": 0.01},
    "latency": {"latency": 1, "cells": 0.05},
    "area": {"area": 1, "cycles": 0.03},
}
# To say why nothing fits, the planner outlines this many of the smallest candidates.
NEAREST = 100


class Search:
    """`layers` are the network's, lowered for the target. Searches for several chips share them."""

    def __init__(
        self, network: Network, layers: Sequence[Lowered], target: Target, fill: float = 1.0
    ) -> None:
        self.network, self.target = network, target
        raw = RawFeed.of(network, target.raw_options) if target.raw_options else None
        self.graders = ways_to_grade(raw) if raw else []
        self.layers = layers
        self.ports = Ports.of(network, 1, raw or CODES)
        self.device = device = target.device or ANY_DEVICE
        self.goal = target.goal or ("throughput" if target.cycles is None else "area")
        self.setting = Setting(device, self.goal == "latency", target.reloadable)
        if raw:
            self.setting = self.setting._replace(raw_beats=raw.beats, grain=raw.codes_per_feature)
        self.family = self.setting.family
        self.room = Room(device, fill)
        self.most_cells = (target.max_cells or inf) * (1 - ESTIMATE_ERROR) * fill
        brams = device.brams if target.max_brams is None else min(device.brams, target.max_brams)
        self.most_brams = brams - target.link.brams
        # No design is faster than its streams.
        width = target.width or self.ports.codes + self.ports.output_width
        beats_in = raw.beats if raw else replace(self.ports, input_width=width).beats
        self.fewest_cycles = max(beats_in, -(-self.ports.output_width // width))

    @cached_property
    def lineups(self) -> list[Lineup]:
        link = self.family.link_cells + self.target.link.cells if self.target.device else 0

        def limits(copies: int) -> tuple[float, int]:
            routable = self.room.most_cells(self.family.own_flow, copies)
            return min(routable, self.most_cells) - link, self.most_brams

        found = list(lineups(self.layers, self.setting, *limits(1)))
        for copies in () if self.goal == "latency" else self.room.copy_counts:
            found += copied_lineups(self.layers, self.setting, *limits(copies), copies)
        return found

    def outline(self, lineup: Lineup) -> Outline:
        max_brams = self.most_brams if self.target.link.brams else self.target.max_brams
        choices = self.setting.low_latency, self.setting.reloadable, max_brams
        plan = Plan(
            self.device.name, lineup.stages, *choices, self.target.raw_options, lineup.copies
        )
        return outline(self.layers, plan, self.graders)

    def badness(self, size: Size, lineup: Lineup) -> float:
        blocks = size.brams * (CELLS_PER_BLOCK if self.target.device is None else 1)
        measures = {
            "cycles": max(size.cycles, self.fewest_cycles),
            "latency": max(size.latency, self.setting.raw_beats),
            "cells": size.luts,
            "area": size.luts + blocks,
            "crowding": max(self.room.crowding(stage, lineup.copies) for stage in lineup.stages),
        }
        return float(prod(measures[name] ** power for name, power in POWERS[self.goal].items()))

    def measure(self, design: Outline, stock: bool | None = None) -> tuple[Size, float]:
        """Its size, and the share that it takes of the cells that it may have.

        On a board every design has room for the link, so that `generate` and `build` choose alike
        wherever the user's tools allow.
        """
        target, plan, family = self.target, design.plan, self.family
        cells = core_cells(design) + (
            link_cells(design) + target.link.cells if target.device else 0
        )
        size = Size(design.cycles_per_inference, design.latency_cycles, cells, design.brams)
        room = self.room.cells(plan, family.own_flow)
        registers = spare_registers(design) / (self.device.luts * self.room.fill * MOST_REGISTERS)
        if not (target.stock if stock is None else stock):
            return size, max(registers, cells / min(room, self.most_cells))
        ports = replace(self.ports, input_width=design.input_width)
        wrapper = axi_shape(design, ports, target.width)
        estimated = stock_estimate(design, wrapper)
        share = (estimated.luts + target.link.cells) / min(
            self.room.cells(plan, family.stock_flow), self.most_cells
        )
        wrapped = Size(
            max(size.cycles, wrapper.clocks),
            size.latency + wrapper.added_latency,
            cells + converter_cells(wrapper, family),
            estimated.brams,
        )
        return wrapped, max(share, registers, cells / room)

    def least_share(self, lineup: Lineup) -> float:
        return lineup.bound.luts / min(
            self.room.cells(lineup, self.family.own_flow), self.most_cells
        )

    def fits(self, size: Size, share: float) -> bool:
        quick = max(size.cycles, self.fewest_cycles) <= (self.target.cycles or inf)
        return quick and share <= 1 and size.brams <= self.most_brams

    def best(self) -> Outline | None:
        built_in = self.best_of(c for c in self.lineups if not c.main.stage.uses_spram)
        if built_in and self.goal != "throughput":
            return built_in
        loaded = self.best_of(c for c in self.lineups if c.main.stage.uses_spram)
        if built_in and loaded:
            gain = built_in.cycles_per_inference / loaded.cycles_per_inference
            return loaded if gain > SPRAM_GAIN else built_in
        return built_in or loaded

    def best_of(self, candidates: Iterable[Lineup]) -> Outline | None:
        hopeful: list[tuple[float, int, Lineup]] = []
        arrivals = count()

        def consider(newcomers: Iterable[Lineup]) -> None:
            for new in newcomers:
                if self.fits(bound := new.bound, self.least_share(new)):
                    heappush(hopeful, (self.badness(bound, new), next(arrivals), new))

        consider(candidates)
        best, least = None, inf
        while hopeful and hopeful[0][0] < least:
            *_, lineup = heappop(hopeful)
            if lineup.main.refine:
                consider(lineup.refined())
                continue
            design = self.outline(lineup)
            size, share = self.measure(design)
            fits = self.fits(size, share) and design.sprams <= self.device.sprams
            if fits and (badness := self.badness(size, lineup)) < least:
                best, least = design, badness
        return best

    def last_resort(self) -> Outline | None:
        """A scanner's bound guesses at its line buffers, and so may rule out one that fits."""
        if not self.network.image or self.lacks_memory():
            return None
        fitting = (design for design in self.smallest if self.fits(*self.measure(design)))
        return min(fitting, key=lambda design: design.cycles_per_inference, default=None)

    def lacks_memory(self) -> str | None:
        needed = sum(layer.weights.size for layer in with_weights(self.layers))
        held = max(
            self.most_brams * prod(self.family.block_shapes[0]),
            self.device.sprams * prod(self.family.spram_shape or ()),
        )
        if needed > held > 0:
            return f"memory is short: the weights take {needed:,} bits, and it has {held:,}"
        return None

    @cached_property
    def smallest(self) -> list[Outline]:
        def overuse(lineup: Lineup) -> float:
            return self.overuse(lineup.bound, self.least_share(lineup))

        rough = nsmallest(NEAREST, self.lineups, key=overuse)
        designs = (self.outline(each) for lineup in rough for each in lineup.refined() or [lineup])
        return [design for design in designs if design.sprams <= self.device.sprams]

    def overuse(self, size: Size, share: float) -> float:
        # Half a block stands for none, which any block overuses.
        return max(share, size.brams / (self.most_brams or 0.5))
