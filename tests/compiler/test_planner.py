import pytest

from bench.designs import random_network
from xnorforge import AxiCore, compile_model
from xnorforge.base.errors import CheckError, InputError
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.estimate import estimate
from xnorforge.compiler.export.stock_cost import stock_estimate
from xnorforge.compiler.families import DEVICES
from xnorforge.compiler.planning.planner import choose_outline, choose_plan
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.stages import Unrolled

UP5K, ECP5 = DEVICES["up5k"], DEVICES["ecp5-25"]
TFC = random_network((784, 64, 64, 64, 10))
SFC = random_network((784, 256, 256, 256, 10))


@pytest.mark.parametrize("cycles", [1, 2, 3, 7, 50, 1000, 10**6])
@pytest.mark.parametrize("widths", [(1, 1), (67, 5, 3), (785, 64, 10)])
def test_any_number_of_cycles_is_met(widths, cycles):
    chosen = choose_outline(random_network(widths), Target(cycles=cycles))
    assert chosen.cycles_per_inference <= cycles


def test_each_goal_wins_at_its_own_measure():
    plans = {
        g: choose_outline(TFC, Target(UP5K, goal=g)) for g in ("throughput", "latency", "area")
    }
    assert min(plans, key=lambda goal: plans[goal].cycles_per_inference) == "throughput"
    assert min(plans, key=lambda goal: plans[goal].latency_cycles) == "latency"
    assert min(plans, key=lambda goal: estimate(plans[goal]).luts) == "area"


@pytest.mark.parametrize(("network", "device", "cycles"), [(TFC, UP5K, 40), (SFC, ECP5, 39)])
def test_the_benchmarks_keep_their_cycles(network, device, cycles):
    chosen = choose_outline(network, Target(device))
    assert chosen.cycles_per_inference <= cycles
    assert chosen.brams <= device.brams


def test_a_network_that_nearly_fills_the_block_ram_still_gets_several_lanes():
    network = random_network((784, 128, 10))
    chosen, tfc = (choose_outline(each, Target(UP5K)) for each in (network, TFC))
    assert chosen.plan.stages[0].pe > chosen.plan.stages[0].simd
    rate = network.synapses / chosen.cycles_per_inference
    assert rate >= 0.8 * TFC.synapses / tfc.cycles_per_inference


def test_a_small_network_is_unrolled():
    assert choose_plan(random_network((32, 32, 4)), Target(ECP5)).stages == (Unrolled(layers=2),)


def test_spram_is_used_only_when_block_ram_is_too_small_or_far_slower():
    assert not choose_plan(TFC, Target(UP5K, goal="area")).uses_spram
    assert not choose_plan(TFC, Target(UP5K)).uses_spram
    assert choose_plan(SFC, Target(UP5K)).uses_spram
    brimful = random_network((700, 128, 128, 5))
    assert choose_plan(brimful, Target(UP5K)).uses_spram
    assert not choose_plan(brimful, Target(UP5K, goal="area")).uses_spram


def test_a_lower_fill_gives_a_smaller_design():
    full, half = (estimate(choose_outline(TFC, Target(UP5K), fill)).luts for fill in (1, 0.5))
    assert half < 0.5 * UP5K.luts < full


def test_a_design_for_stock_tools_leaves_room_for_its_wrapper():
    assert choose_plan(TFC, Target(UP5K, stock=True)) == choose_plan(TFC, Target(UP5K))
    core = AxiCore(compile_model(TFC, "icebreaker", width=8), width=8)
    assert core.cycles_per_inference == 784 // 8
    assert stock_estimate(core.design.outline, core.shape).brams <= UP5K.brams


def test_what_can_be_logic_gives_up_its_block_ram():
    network = random_network((96, 16, 3))
    assert choose_outline(network, Target(UP5K)).brams > 0
    assert choose_outline(network, Target(UP5K, max_brams=0)).brams == 0


@pytest.mark.parametrize("stock", [False, True])
def test_bounds_on_cells_and_blocks_are_kept(stock):
    size = estimate(choose_outline(TFC, Target(ECP5, max_cells=3000, max_brams=20, stock=stock)))
    assert 1500 < size.luts < 3000
    assert size.brams <= 20


@pytest.mark.parametrize(
    ("network", "target", "complaint"),
    [
        (TFC, Target(UP5K, max_cells=100), "logic is short.*Raise --max-cells"),
        (TFC, Target(ECP5, max_brams=0, max_cells=900), "is short.*or --max-brams"),
        (SFC, Target(DEVICES["hx1k"]), "memory is short: the weights take 334,336 bits"),
        (TFC, Target(DEVICES["hx1k"]), "block RAM is short"),
        (TFC, Target(UP5K, cycles=5), "--cycles 5 is out of reach.* is short. .* takes 40"),
        (random_network((4, 4), "values", bits=8), Target(cycles=2), "the input stream is short"),
    ],
)
def test_a_refusal_names_what_is_short(network, target, complaint):
    with pytest.raises(CheckError, match=complaint):
        choose_plan(network, target)


def test_a_target_needs_a_board_or_cycles():
    with pytest.raises(InputError, match="give a target"):
        choose_plan(TFC, Target())


def test_new_weights_must_have_the_shape_of_the_design():
    network = random_network((20, 9, 3))
    design = compile_network(network, choose_plan(network, Target(UP5K, reloadable=True)))
    assert design.image_for(network) == design.image
    assert design.image_for(random_network((20, 9, 3), seed=1)) != design.image
    with pytest.raises(InputError, match="is for widths"):
        design.image_for(random_network((20, 8, 3)))
    with pytest.raises(InputError, match="layer 2 differs"):
        design.image_for(random_network((20, 9, 3), "scaled class"))
