"""A fault in any step after Amaranth must stop a build before it writes anything."""

import json
from dataclasses import replace

import numpy as np
import pytest

from xnorforge.base.cache import cached
from xnorforge.base.errors import CheckError, XnorforgeError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow import bitstream, packing, routing, synthesis
from xnorforge.boards.flow import build as building
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.families.ecp5 import bitstream as ecp5_bitstream
from xnorforge.boards.flow.families.ice40 import passes as ice40_passes
from xnorforge.boards.flow.gates.circuit import Circuit
from xnorforge.boards.flow.gates.simulation import Simulation
from xnorforge.boards.flow.options import BuildOptions
from xnorforge.boards.manifest import read_build
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.stages import Engine
from xnorforge.hw.families import ecp5


def after(step, damage):
    """`step`, with `damage` done to its arguments once it has run."""

    def faulty(*arguments):
        result = step(*arguments)
        damage(*arguments)
        return result

    return faulty


def cut_carries(module):
    for cell in module["cells"].values():
        if cell["type"] == "CCU2C":
            cell["connections"]["CIN"] = ["x"]


def invert_table(source, cell, *others):
    cell["parameters"]["LUT_INIT"] = cell["parameters"]["LUT_INIT"].translate({48: 49, 49: 48})


def drop_ties(packed):
    return json.loads(packed.path.read_bytes())


def with_a_flipped_rom_bit(*arguments, placed=routing._placed):
    """Bit 0 of each block, as the design goes back into nextpnr."""
    design = json.loads(placed(*arguments))
    for cell in design["modules"]["top"]["cells"].values():
        if bits := cell["parameters"].get("INIT_0"):
            cell["parameters"]["INIT_0"] = bits[:-1] + "10"[int(bits[-1])]
    return json.dumps(design).encode()


def at_half_the_baud(routed, chip, clock, baud_step):
    return bitstream.make_bitstream(routed, chip, clock, baud_step // 2)


def with_another_divider(text, ones, clock, set_constants=ecp5_bitstream._set_constants):
    return set_constants(text, ones, replace(clock, parameters=clock.parameters | {"CLKOS_DIV": 1}))


def from_the_wrong_end(tile, initial_values=ecp5._initial_values):
    return initial_values(tile)[::-1]


CUTTING_CARRIES = replace(FLOW_FAMILIES["ecp5"], improve_synthesised=cut_carries)
WRONG = "does not work in simulation"
FAULTS = {
    "block RAM": ("ulx3s-25f", ecp5, "_initial_values", from_the_wrong_end, WRONG),
    "chain ends": ("ulx3s-25f", FLOW_FAMILIES, "ecp5", CUTTING_CARRIES, WRONG),
    "tied inputs": ("ulx3s-25f", packing.Packed, "load", drop_ties, WRONG),
    "divider": (
        "ulx3s-25f",
        ecp5_bitstream,
        "_set_constants",
        with_another_divider,
        "PLL is not set",
    ),
    "carry cells": (
        *("icestick", ice40_passes, "_move_in"),
        *(after(ice40_passes._move_in, invert_table), WRONG),
    ),
    "enables": (
        "icestick",
        ice40_passes,
        "_absorb",
        after(ice40_passes._absorb, invert_table),
        WRONG,
    ),
    "reload": ("icestick", routing, "_placed", with_a_flipped_rom_bit, WRONG),
    "baud rate": ("icestick", building, "make_bitstream", at_half_the_baud, WRONG),
}
# The modules whose results are cached, in order, and the first that each fault would spoil.
CACHED_STEPS = (synthesis, packing, routing, building)
FIRST_SPOILED = {
    **dict.fromkeys(("block RAM", "chain ends"), synthesis),
    **dict.fromkeys(("carry cells", "enables"), packing),
    **dict.fromkeys(("tied inputs", "reload"), routing),
    **dict.fromkeys(("divider", "baud rate"), building),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, network, monkeypatch, tmp_path):
    def cached_apart(kind, key, make):
        """A kind that is a whole path lies outside the cache that the other tests share."""
        return cached(str(tmp_path / "cache" / kind), key, make)

    board, owner, name, faulty, complaint = FAULTS[fault]
    for step in CACHED_STEPS[CACHED_STEPS.index(FIRST_SPOILED[fault]) :]:
        monkeypatch.setattr(step, "cached", cached_apart)
    plant = monkeypatch.setitem if owner is FLOW_FAMILIES else monkeypatch.setattr
    plant(owner, name, faulty)
    target, options = Target(goal="area"), BuildOptions(seeds=1)
    with pytest.raises(XnorforgeError, match=complaint):
        building.build(network, BOARDS[board], tmp_path / "out", target, options)
    assert not (tmp_path / "out").exists()
    assert not list((tmp_path / "cache/build").glob("*/"))


def lut_that_feeds_itself(function):
    """Gives its level with its other input low, and then high."""
    circuit = Circuit({"cells": {}})
    other, own = circuit.new_net(), circuit.new_net()
    circuit.gate(function, other, own, output=own)
    return Simulation(circuit).run([other], np.array([[0], [1]], np.uint8), [own])[:, 0].tolist()


def test_a_loop_counts_only_through_a_pin_that_the_lut_heeds():
    assert lut_that_feeds_itself(lambda other, own: ~other) == [1, 0]
    with pytest.raises(CheckError, match="has a loop"):
        lut_that_feeds_itself(lambda other, own: other ^ own)


def test_a_design_in_spram_is_loaded_and_checked(network, monkeypatch, tmp_path):
    plan = Plan("up5k", (Engine(layers=network.depth, simd=8, pe=3, spram=True),))
    monkeypatch.setenv("XNORFORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(building, "choose_plan", lambda *_: plan)
    build = building.build(network, BOARDS["icebreaker"], tmp_path, None, BuildOptions(seeds=1))
    assert build.facts["checked_answers"] > 1000
    assert build.facts["clock_mhz"] <= 0.97 * 70
    assert read_build(tmp_path).deployment.image == compile_network(network, plan).image
