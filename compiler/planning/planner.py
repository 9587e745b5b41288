"""Choosing the plan: weigh candidates from the most promising, until none can beat the best."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from heapq import heappop, heappush, nsmallest
from itertools import count
from math import inf

from xnorforge.base.errors import CheckError, InputError
from xnorforge.compiler.cost import core_cells, link_cells
from xnorforge.compiler.device import ANY_DEVICE
from xnorforge.compiler.export.axi import axi_shape
from xnorforge.compiler.lowering import lower
from xnorforge.compiler.outline import Outline, outline
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.candidates import Bound, Candidate, Candidates
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.stock_cost import converter_cells, stock_estimate
from xnorforge.compiler.stores import block_bits
from xnorforge.hw.ice40 import SPRAM_SHAPE
from xnorforge.model.network import Network

# The share of a chip's cells beyond which routing fails, or costs more clock than the cells gain.
ROUTABLE = {"ice40": 0.96, "ecp5": 0.7}
# The same for nextpnr's own placer.
STOCK_ROUTABLE = {"ice40": 0.92, "ecp5": 0.7}
# An estimate may be this much too low, and a design must stay within --max-cells all the same.
ESTIMATE_ERROR = 0.1
# An engine's wires cross the whole chip, so it gets less of any chip with more cells than this.
LARGE_CHIP = 24_288
# A chip is this much longer one way than the other.
ASPECT = 1.35
# An engine routes well with this many wires one way, times the root of the chip's cells.
EASY_WIRES = 6.5
# SPRAM needs a host and a slower clock, so it must cut the cycles by more than this factor.
SPRAM_GAIN = 2
# Where no chip limits the block RAM, a block counts as this many cells.
CELLS_PER_BLOCK = 50


def choose_plan(network: Network, target: Target, fill: float = 1.0) -> Plan:
    """The best plan that fits. A `fill` below 1 leaves more of the chip empty."""
    return choose_outline(network, target, fill).plan


def choose_outline(network: Network, target: Target, fill: float = 1.0) -> Outline:
    if target.device is None and target.cycles is None:
        raise InputError("give a target: a board, a number of cycles, or both")
    search = _Search(network, target, fill)
    best = search.best()
    if best is None:
        raise CheckError(search.shortage())
    return best


class _Search:
    def __init__(self, network: Network, target: Target, fill: float) -> None:
        self.network, self.target = network, target
        self.layers, self.ports = lower(network, roomy=target.reloadable), Ports.of(network, 1)
        self.device = device = target.device or ANY_DEVICE
        self.goal = target.goal or ("throughput" if target.cycles is None else "area")
        self.reach = min(1, LARGE_CHIP / device.luts) ** 0.22 if target.device else 1
        self.easy_wires = EASY_WIRES * self.reach * device.luts**0.5
        self.cells = device.luts * fill
        self.most_cells = (target.max_cells or inf) * (1 - ESTIMATE_ERROR) * fill
        self.most_brams = min(device.brams, inf if target.max_brams is None else target.max_brams)
        # No design is faster than its streams.
        width = target.width or self.ports.codes + self.ports.output_width
        beats_in = replace(self.ports, input_width=width).beats
        self.fewest_cycles = max(beats_in, -(-self.ports.output_width // width))

    def room(self, plan: Plan, routable: Mapping[str, float] = ROUTABLE) -> float:
        """The cells that can be routed."""
        reach = self.reach if plan.form == "engine" else 1
        return float(self.cells * routable[self.device.family] * reach)

    def candidates(self, spram: bool) -> Candidates:
        choices = {"prompt": self.goal == "latency", "reloadable": self.target.reloadable}
        base = Plan(
            self.device.name, "engine", 0, spram=spram, max_brams=self.target.max_brams, **choices
        )
        return Candidates(self.layers, self.device, base)

    def badness(self, size: Bound, plan: Plan) -> float:
        """The goal, with a small say for the other measures so that a near tie goes their way."""
        cycles, latency, luts, brams = size
        cycles = max(cycles, self.fewest_cycles)
        if self.goal == "throughput":
            return float(cycles * self.crowding(plan) ** 0.5 * luts**0.1 * latency**0.01)
        if self.goal == "latency":
            return float(latency * luts**0.05)
        blocks = brams * (CELLS_PER_BLOCK if self.target.device is None else 1)
        return float((luts + blocks) * cycles**0.03)

    def crowding(self, plan: Plan) -> float:
        """Weights cross an engine one way and inputs the other. Above 1, their wires cost clock."""
        fewer, more = sorted((plan.pe, plan.lanes))
        wires = plan.simd * max(fewer, more / ASPECT) * (plan.form == "engine")
        return max(1, float(wires / self.easy_wires))

    def measure(self, design: Outline) -> tuple[Bound, float]:
        """Its size, and the share that it takes of the cells that it may have.

        On a board every design has room for the link, so that `generate` and `build` choose alike
        wherever the user's tools allow.
        """
        target, plan = self.target, design.plan
        cells = core_cells(design) + (link_cells(design) if target.device else 0)
        size = Bound(design.cycles_per_inference, design.latency_cycles, cells, design.brams)
        if not target.stock:
            return size, cells / min(self.room(plan), self.most_cells)
        wrapper = axi_shape(design, replace(self.ports, input_width=plan.simd), target.width)
        stock = stock_estimate(design, wrapper)
        share = stock.luts / min(self.room(plan, STOCK_ROUTABLE), self.most_cells)
        wrapped = Bound(
            max(size.cycles, wrapper.clocks),
            size.latency + wrapper.added_latency,
            cells + converter_cells(wrapper, self.device.family),
            stock.brams,
        )
        return wrapped, max(share, cells / self.room(plan))

    def least_share(self, candidate: Candidate) -> float:
        return candidate.bound.luts / min(self.room(candidate.plan), self.most_cells)

    def fits(self, size: Bound, share: float) -> bool:
        quick = max(size.cycles, self.fewest_cycles) <= (self.target.cycles or inf)
        return quick and share <= 1 and size.brams <= self.most_brams

    def best(self) -> Outline | None:
        built_in = self.best_of(self.candidates(spram=False))
        if built_in and self.goal != "throughput":
            return built_in
        loaded = self.best_of(self.candidates(spram=True))
        if built_in and loaded:
            gain = built_in.cycles_per_inference / loaded.cycles_per_inference
            return loaded if gain > SPRAM_GAIN else built_in
        return built_in or loaded

    def best_of(self, candidates: Candidates) -> Outline | None:
        hopeful: list[tuple[float, int, Candidate]] = []
        arrivals = count()

        def consider(newcomers: Iterable[Candidate]) -> None:
            for new in newcomers:
                if self.fits(new.bound, self.least_share(new)):
                    heappush(hopeful, (self.badness(new.bound, new.plan), next(arrivals), new))

        consider(candidates)
        best, least = None, inf
        while hopeful and hopeful[0][0] < least:
            *_, candidate = heappop(hopeful)
            if candidate.rough:
                consider(candidates.refine(candidate))
                continue
            design = outline(self.layers, candidate.plan)
            size, share = self.measure(design)
            fits = self.fits(size, share) and design.sprams <= self.device.sprams
            if fits and (badness := self.badness(size, design.plan)) < least:
                best, least = design, badness
        return best

    def shortage(self) -> str:
        """Why nothing fits."""
        device, target = self.device, self.target
        if target.cycles is not None:
            unhurried = replace(target, cycles=None, goal="throughput")
            if fastest := _Search(self.network, unhurried, 1.0).best():
                size, share = self.measure(fastest)
                if target.width and size.cycles == self.fewest_cycles:
                    return (
                        f"streams of {target.width} bits take {size.cycles} clocks an inference, "
                        f"more than --cycles {target.cycles}; raise --width or --cycles"
                    )
                roomy = self.overuse(size, share) < 0.5
                limit = "the input stream" if roomy else self.binding(size, share)
                return (
                    f"--cycles {target.cycles} is out of reach, as {limit} is short. "
                    f"The fastest design takes {size.cycles}."
                )
        needed = sum(layer.weights.size for layer in self.layers)
        held = max(
            self.most_brams * block_bits(device.family),
            device.sprams * SPRAM_SHAPE[0] * SPRAM_SHAPE[1],
        )
        if needed > held > 0:
            problem = f"memory is short: the weights take {needed:,} bits, and it has {held:,}"
        else:
            sizes = (self.measure(each) for each in self.smallest() if each.sprams <= device.sprams)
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

    def smallest(self) -> Iterator[Outline]:
        def overuse(candidate: Candidate) -> float:
            return self.overuse(candidate.bound, self.least_share(candidate))

        for candidates in map(self.candidates, (False, True)):
            alone = (each for each in candidates if each.rough and each.plan.lanes == 1)
            for rough in nsmallest(50, alone, key=overuse):
                yield from (outline(self.layers, each.plan) for each in candidates.refine(rough))

    def overuse(self, size: Bound, share: float) -> float:
        # Half a block stands for none, which any block overuses.
        return max(share, size.brams / (self.most_brams or 0.5))

    def binding(self, size: Bound, share: float) -> str:
        return "block RAM" if self.overuse(size, 0) > min(1, share) else "logic"
