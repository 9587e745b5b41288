from dataclasses import replace
from types import SimpleNamespace

import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow.clocking import fastest_clock, pll_of
from xnorforge.boards.flow.options import read_margin
from xnorforge.boards.flow.shell import reset_after
from xnorforge.boards.transports.uart import Uart


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_the_clock_is_legal_and_just_under_fmax(board):
    for fmax in (23.4, 48, 66.7, 99.9, 131, 184):
        clock = pll_of(board).fastest(fmax)
        p = clock.parameters
        if board.chip.family == "ice40":
            detector = board.clock_mhz / (p["DIVR"] + 1)
            vco, divider, lowest = detector * (p["DIVF"] + 1), 2 ** p["DIVQ"], 533
        else:
            detector = board.clock_mhz / p["CLKI_DIV"]
            vco, divider, lowest = detector * p["CLKOP_DIV"], p["CLKOS_DIV"], 400
        assert detector >= 10
        assert lowest <= vco <= 2 * lowest
        assert clock.mhz == pytest.approx(vco / divider)
        assert 0.975 * fmax < clock.mhz <= fmax
        assert Uart().choose_baud(clock.hz, board.bauds) in board.bauds


@pytest.mark.parametrize(
    ("board", "brams", "sprams", "limit"),
    [
        ("icebreaker", 1, 1, 70),
        ("icebreaker", 1, 0, 185),
        ("ulx3s-25f", 1, 0, 212),
        ("ulx3s-25f", 0, 0, 257),
        ("versa-ecp5", 1, 0, 271.5),
        ("ecpix5-45f", 1, 0, 271.5),
    ],
)
def test_limits_that_nextpnr_does_not_check_are_kept(board, brams, sprams, limit):
    design = SimpleNamespace(brams=brams, sprams=sprams)
    for margin in (0, 0.03):
        mhz = fastest_clock(BOARDS[board], design, 500, margin).mhz
        assert 0.975 * limit < mhz / (1 - margin) <= limit


@pytest.mark.parametrize(
    ("given", "share"), [("3", 0.03), (3, 0.03), ("0.03", 0.03), ("0.5%", 0.005), (0, 0)]
)
def test_a_margin_is_a_percentage_or_a_share(given, share):
    assert read_margin(given) == pytest.approx(share)


@pytest.mark.parametrize(("board", "mhz"), [("icebreaker", 150), ("ulx3s-25f", 250)])
def test_an_oscillator_too_fast_for_the_chip_is_refused(board, mhz):
    with pytest.raises(InputError, match=f"clock_mhz is {mhz}, but this chip takes at most"):
        pll_of(replace(BOARDS[board], clock_mhz=mhz))


def test_a_design_slower_than_every_clock_is_refused():
    with pytest.raises(CheckError, match="timing is missed"):
        pll_of(BOARDS["icebreaker"]).fastest(15)


def test_reset_outlasts_the_block_rams_blind_spell_and_follows_the_lock():
    m, locked = Module(), Signal()
    reset = reset_after(m, locked)
    seen = []

    async def bench(ctx):
        for level, clocks in ((0, 10), (1, 9000), (0, 10)):
            ctx.set(locked, level)
            for _ in range(clocks):
                seen.append(ctx.get(reset))
                await ctx.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    end = seen.index(0)
    assert (end - 10) / 275e6 > 14e-6
    assert not any(seen[end:9010])
    assert seen[-1]
