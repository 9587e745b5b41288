"""Choosing the plan: weigh candidates from the most promising, until none can beat the best."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from heapq import heappop, heappush, nsmallest
from itertools import count
from math import inf, prod

from xnorforge.base.errors import CheckError, InputError
from xnorforge.compiler.encoder import ways_to_grade
from xnorforge.compiler.estimate import core_cells, link_cells, spare_registers
from xnorforge.compiler.export.axi import axi_shape
from xnorforge.compiler.export.stock_cost import converter_cells, stock_estimate
from xnorforge.compiler.families import ANY_DEVICE
from xnorforge.compiler.families.family import Flow
from xnorforge.compiler.lowering import lower, with_weights
from xnorforge.compiler.outline import Outline, outline
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.candidates import Lineup, copied_lineups, lineups
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.stages import Unrolled
from xnorforge.compiler.stages.stage import Setting, Size, Stage
from xnorforge.model.feed import CODES
from xnorforge.model.network import Network
from xnorforge.model.raw_feed import RawFeed

# An estimate may be this much too low, and a design must stay within --max-cells all the same.
ESTIMATE_ERROR = 0.1
# Buses that cross a chip of more cells than this get long, so their stage gets less of the chip:
# a share that falls with this power of its size.
LARGE_CHIP, REACH_POWER = 24_288, 0.22
# Copies of an engine are tried as long as each has this share of such a chip. No bus runs between
# them, so they may be packed a little closer than one engine is.
LEAST_COPY, COPY_PACKING = 0.8, 1.04
# The share of a chip's registers that can be placed and routed.
MOST_REGISTERS = 0.9
# A chip is this much longer one way than the other.
ASPECT = 1.35
# A stage routes well with this many wires one way, times the root of the chip's cells.
EASY_WIRES = 6.5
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


def choose_plan(network: Network, target: Target, fill: float = 1.0) -> Plan:
    """The best plan that fits. A `fill` below 1 leaves more of the chip empty."""
    return choose_outline(network, target, fill).plan


def choose_outline(network: Network, target: Target, fill: float = 1.0) -> Outline:
    if target.device is None and target.cycles is None:
        raise InputError("give a target: a board, a number of cycles, or both")
    if network.tables and target.reloadable:
        raise InputError("tables are built into the logic, so leave out --reloadable")
    search = _Search(network, target, fill)
    best = search.best() or search.last_resort()
    if best is None:
        raise CheckError(search.shortage())
    return best


def unrolled_share(network: Network, target: Target) -> float:
    """The share of the cells that it may have which the network takes, at one sample a clock.

    It is for `build` or for stock tools, whichever is the tighter fit.
    """
    search = _Search(network, target, 1.0)
    (whole,) = Unrolled.candidates(search.layers, search.setting)
    design = search.outline(Lineup(whole))
    return max(search.measure(design, stock)[1] for stock in (False, True))


class _Search:
    def __init__(self, network: Network, target: Target, fill: float) -> None:
        self.network, self.target = network, target
        raw = RawFeed.of(network, target.raw_options) if target.raw_options else None
        self.graders = ways_to_grade(raw) if raw else []
        self.layers = lower(network, target.reloadable)
        self.ports = Ports.of(network, 1, raw or CODES)
        self.device = device = target.device or ANY_DEVICE
        self.goal = target.goal or ("throughput" if target.cycles is None else "area")
        self.setting = Setting(device, self.goal == "latency", target.reloadable)
        if raw:
            self.setting = self.setting._replace(raw_beats=raw.beats, grain=raw.codes_per_feature)
        self.family = self.setting.family
        self.cells = device.luts * fill
        self.most_cells = (target.max_cells or inf) * (1 - ESTIMATE_ERROR) * fill
        brams = device.brams if target.max_brams is None else min(device.brams, target.max_brams)
        self.most_brams = brams - target.link.brams
        # No design is faster than its streams.
        width = target.width or self.ports.codes + self.ports.output_width
        beats_in = raw.beats if raw else replace(self.ports, input_width=width).beats
        self.fewest_cycles = max(beats_in, -(-self.ports.output_width // width))

    def reach(self, copies: int) -> float:
        """Below 1, each copy's part of the chip is so large that its buses get long."""
        is_large = self.target.device and self.device.luts > LARGE_CHIP * copies
        return (LARGE_CHIP * copies / self.device.luts) ** REACH_POWER if is_large else 1

    def room(self, layout: Lineup | Plan, flow: Flow) -> float:
        """The cells that can be routed."""
        reach = self.reach(layout.copies) if any(any(s.buses) for s in layout.stages) else 1
        return float(self.cells * flow.routable * reach * COPY_PACKING ** (layout.copies > 1))

    @cached_property
    def lineups(self) -> list[Lineup]:
        routable = self.cells * self.family.own_flow.routable
        link = self.family.link_cells + self.target.link.cells if self.target.device else 0
        cells = min(routable, self.most_cells) - link
        found = list(lineups(self.layers, self.setting, cells, self.most_brams))
        if self.target.device and self.goal != "latency":
            cells = min(routable * COPY_PACKING, self.most_cells) - link
            for copies in range(2, int(self.device.luts / (LEAST_COPY * LARGE_CHIP)) + 1):
                found += copied_lineups(self.layers, self.setting, cells, self.most_brams, copies)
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
            "crowding": max(self.crowding(stage, lineup.copies) for stage in lineup.stages),
        }
        return float(prod(measures[name] ** power for name, power in POWERS[self.goal].items()))

    def crowding(self, stage: Stage, copies: int) -> float:
        """Above 1, the wires of its buses cost clock."""
        fewer, more = sorted(stage.buses)
        easy = EASY_WIRES * self.reach(copies) * (self.device.luts / copies) ** 0.5
        return max(1, float(max(fewer, more / ASPECT) / easy))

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
        room = self.room(plan, family.own_flow)
        registers = spare_registers(design) / (self.cells * MOST_REGISTERS)
        if not (target.stock if stock is None else stock):
            return size, max(registers, cells / min(room, self.most_cells))
        ports = replace(self.ports, input_width=design.input_width)
        wrapper = axi_shape(design, ports, target.width)
        estimated = stock_estimate(design, wrapper)
        share = (estimated.luts + target.link.cells) / min(
            self.room(plan, family.stock_flow), self.most_cells
        )
        wrapped = Size(
            max(size.cycles, wrapper.clocks),
            size.latency + wrapper.added_latency,
            cells + converter_cells(wrapper, family),
            estimated.brams,
        )
        return wrapped, max(share, registers, cells / room)

    def least_share(self, lineup: Lineup) -> float:
        return lineup.bound.luts / min(self.room(lineup, self.family.own_flow), self.most_cells)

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

    def shortage(self) -> str:
        """Why nothing fits."""
        device, target, image = self.device, self.target, self.network.image
        if target.cycles is not None:
            if image and target.cycles < image.pixels:
                return (
                    f"--cycles {target.cycles} is out of reach, as a core takes at most one pixel "
                    f"a clock, and an image has {image.pixels:,}"
                )
            beats = self.setting.raw_beats
            if target.cycles < beats:
                return (
                    f"with --raw-inputs a sample takes {beats} clocks to come in, more "
                    f"than --cycles {target.cycles}; raise --cycles, or leave out --raw-inputs"
                )
            unhurried = replace(target, cycles=None, goal="throughput")
            if fastest := _Search(self.network, unhurried, 1.0).best():
                size, share = self.measure(fastest)
                if target.width and size.cycles == self.fewest_cycles > beats:
                    return (
                        f"streams of {target.width} bits take {size.cycles} clocks an inference, "
                        f"more than --cycles {target.cycles}; raise --width or --cycles"
                    )
                half_empty = self.overuse(size, share) < 0.5
                limit = "the input stream" if half_empty else self.binding(size, share)
                return (
                    f"--cycles {target.cycles} is out of reach, as {limit} is short. "
                    f"The fastest design takes {size.cycles}."
                )
        if (problem := self.lacks_memory()) is None:
            sizes = map(self.measure, self.smallest)
            size, share = min(sizes, key=lambda measured: self.overuse(*measured))
            problem = (
                f"{self.binding(size, share)} is short: the nearest design takes {size.brams} of "
                f"{self.most_brams} block RAMs and {share:.0%} of the logic cells that it may have"
            )
        bounds = {"--max-cells": target.max_cells, "--max-brams": target.max_brams}
        given = [flag for flag, bound in bounds.items() if bound is not None]
        remedy = f"Raise {' or '.join(given)}" if given else "Choose a larger board"
        place = f"the {device.name}" if target.device else "its bounds"
        return f"the network does not fit {place}: {problem}. {remedy}."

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

    def binding(self, size: Size, share: float) -> str:
        return "block RAM" if self.overuse(size, 0) > min(1, share) else "logic"
