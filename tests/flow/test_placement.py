import numpy as np
import pytest

from bench.designs import random_network
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.packing import pack
from xnorforge.boards.flow.placement.anneal import Annealer, place
from xnorforge.boards.flow.placement.cells import Cell
from xnorforge.boards.flow.placement.floor import SLOTS, Kind
from xnorforge.boards.flow.placement.grid import grids
from xnorforge.boards.flow.shell import pin_constraints, shell_rtlil
from xnorforge.boards.flow.synthesis import synthesize
from xnorforge.boards.system import board_system
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.families import DEVICES
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Engine

BOARD = BOARDS["icebreaker"]


def floor_of(device):
    return FLOW_FAMILIES[device.family].placer.floor(device)


@pytest.fixture(scope="module")
def packed():
    network = random_network((40, 12, 4))
    design = compile_network(network, Plan("up5k", (Engine(layers=2, simd=8, pe=3, lanes=2),)))
    top = shell_rtlil(board_system(design, "ice40"), BOARD)
    netlist = synthesize({"top.il": top}, BOARD.device)
    return pack(netlist, BOARD.chip, pin_constraints(BOARD)).load()["modules"]["top"]


@pytest.mark.parametrize("name", sorted(set(DEVICES) - {"ecp5-12"}))
def test_each_floor_has_the_cells_and_memories_of_its_chip(name):
    device = DEVICES[name]
    kinds = [tile.kind for tile in floor_of(device).tiles]
    counts = [kinds.count(kind) for kind in (Kind.LOGIC, Kind.RAM, Kind.SPRAM)]
    assert counts == [device.luts // SLOTS, device.brams, device.sprams]


def test_a_seed_gives_one_placement_with_a_site_for_each_cell(packed):
    first, again, other = (place(packed, BOARD.device, seed, lambda: None) for seed in (1, 1, 2))
    assert first == again != other
    assert len(set(first.values())) == len(first)


def test_the_cell_beside_the_pll_keeps_its_tile_to_itself(packed):
    ((name, site),) = (
        (name, cell["attributes"]["BEL"])
        for name, cell in packed["cells"].items()
        if cell["type"] == "ICESTORM_LC" and "BEL" in cell["attributes"]
    )
    sites = place(packed, BOARD.device, 1, lambda: None)
    assert name not in sites
    assert not any(other.startswith(site[:-1]) for other in sites.values())


def test_the_layout_is_far_quicker_than_the_same_sites_shuffled(packed):
    annealer = Annealer(packed, BOARD.device, seed=1)
    for progress in np.linspace(0, 1, 20):
        annealer.step(progress)
    at, order = annealer.at, np.random.default_rng(0).permutation(len(annealer.cells))
    placed, _ = annealer.timing.analyse(at.x, at.y, at.delays)
    shuffled, _ = annealer.timing.analyse(at.x[order], at.y[order], at.delays)
    assert placed < 0.8 * shuffled
    assert not len(annealer.clashing())


def test_an_array_is_found_by_its_names_and_laid_out_in_rows_and_columns(packed):
    cells = [Cell(name, Kind.LOGIC, {}, {}) for name in packed["cells"]]
    _, (x, y) = grids(floor_of(BOARD.device), cells, np.random.default_rng(0))

    def among(text):
        return np.array([text in cell.name for cell in cells])

    assert x[among("_pe0")].max() < x[among("_pe1")].min() < x[among("_pe2")].min()
    assert y[among("lane0_pe")].max() < y[among("lane1_pe")].min()
    assert np.isnan(x[among("setting_bit")]).all()
    assert among("setting_bit").any()


def test_the_arrays_of_several_stages_lie_side_by_side_each_as_its_own_grid():
    shapes = {0: (2, 3), 1: (1, 4), 10: (5, 2)}
    units = [(s, *unit) for s, shape in shapes.items() for unit in np.ndindex(shape)] * 20
    names = (f"system.core.stage{s}.array.lane{lane}_pe{pe}.stage2" for s, lane, pe in units)
    cells = [Cell(name, Kind.LOGIC, {}, {}) for name in names]
    (x, y), _ = grids(floor_of(BOARD.device), cells, np.random.default_rng(0))
    stages, lanes, pes = np.array(units).T
    assert np.isnan(x[stages == 1]).all()
    assert x[stages == 0].max() < x[stages == 10].min()
    for own in (stages == 0, stages == 10):
        assert x[own & (lanes == 0)].max() < x[own & (lanes == 1)].min()
        assert y[own & (pes == 0)].max() < y[own & (pes == 1)].min()
        assert np.ptp(y[own]) > 0.9 * (np.nanmax(y) - np.nanmin(y))
