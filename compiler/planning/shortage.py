"""Telling the user why no plan fits."""

from dataclasses import replace

from xnorforge.compiler.planning.search import Search
from xnorforge.compiler.stages.stage import Size


def shortage(search: Search) -> str:
    device, target, image = search.device, search.target, search.network.image
    if target.cycles is not None:
        if image and target.cycles < image.pixels:
            return (
                f"--cycles {target.cycles} is out of reach, as a core takes at most one pixel "
                f"a clock, and an image has {image.pixels:,}"
            )
        beats = search.setting.raw_beats
        if target.cycles < beats:
            return (
                f"with --raw-inputs a sample takes {beats} clocks to come in, more "
                f"than --cycles {target.cycles}; raise --cycles, or leave out --raw-inputs"
            )
        unhurried = replace(target, cycles=None, goal="throughput")
        if fastest := Search(search.network, search.layers, unhurried).best():
            size, share = search.measure(fastest)
            if target.width and size.cycles == search.fewest_cycles > beats:
                return (
                    f"streams of {target.width} bits take {size.cycles} clocks an inference, "
                    f"more than --cycles {target.cycles}; raise --width or --cycles"
                )
            half_empty = search.overuse(size, share) < 0.5
            limit = "the input stream" if half_empty else _binding(search, size, share)
            return (
                f"--cycles {target.cycles} is out of reach, as {limit} is short. "
                f"The fastest design takes {size.cycles}."
            )
    if (problem := search.lacks_memory()) is None:
        sizes = map(search.measure, search.smallest)
        size, share = min(sizes, key=lambda measured: search.overuse(*measured))
        problem = (
            f"{_binding(search, size, share)} is short: the nearest design takes {size.brams} of "
            f"{search.most_brams} block RAMs and {share:.0%} of the logic cells that it may have"
        )
    bounds = {"--max-cells": target.max_cells, "--max-brams": target.max_brams}
    given = [flag for flag, bound in bounds.items() if bound is not None]
    remedy = f"Raise {' or '.join(given)}" if given else "Choose a larger board"
    place = f"the {device.name}" if target.device else "its bounds"
    return f"the network does not fit {place}: {problem}. {remedy}."


def _binding(search: Search, size: Size, share: float) -> str:
    return "block RAM" if search.overuse(size, 0) > min(1, share) else "logic"
