"""What stands between a board's pins and the system: the PLL, the reset and the baud rate.

Nothing here depends on the clock. `bitstream.py` sets the PLL and the baud rate after routing,
and finds their cells by the attributes `main_pll` and `baud_bit`.
"""

from amaranth import ClockDomain, Const, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer

from xnorforge.boards.catalog.board import Board
from xnorforge.boards.flow.clocking import pll_of
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.family import LUT_ROWS, BoardPin
from xnorforge.compiler.export.verilog import to_rtlil

# Block RAM may read zeros for 3 us after configuration. This is 15 us at the fastest clock.
RESET_BITS = 12


def shell_rtlil(system: wiring.Component, board: Board) -> str:
    """The module `top` around a system with ports `rx`, `tx` and `baud_step`."""
    m = Module()
    oscillator, rx, tx, locked = (
        Signal(name=name) for name in ("oscillator", "rx", "tx", "locked")
    )
    highs = [Signal(name=f"high{index}") for index in range(len(board.high_pins))]
    m.domains.sync = sync = ClockDomain()
    m.submodules.pll = pll_of(board).instance(oscillator, sync.clk, locked)
    m.submodules.system = system
    m.d.comb += [
        sync.rst.eq(reset_after(m, locked)),
        system.rx.eq(rx),
        tx.eq(system.tx),
        *(high.eq(1) for high in highs),
    ]
    for index, bit in enumerate(system.baud_step):
        m.submodules[f"baud_bit{index}"] = _constant_lut(board.chip.family, index, bit)
    return to_rtlil(m, ports=[oscillator, rx, tx, *highs])


def reset_after(m: Module, locked: Value) -> Value:
    """High from configuration until the PLL has been locked for 2^RESET_BITS clocks."""
    steady = Signal()
    m.submodules.lock_synchronizer = FFSynchronizer(locked, steady)
    timer = Signal(RESET_BITS + 1, reset_less=True)
    reset = Signal(init=1, reset_less=True)
    with m.If(steady):
        m.d.sync += timer.eq(timer + 1)
    with m.Else():
        m.d.sync += timer.eq(0)
    m.d.sync += reset.eq(~steady | (reset & ~timer[-1]))
    return reset


def _constant_lut(family: str, index: int, output: Value) -> Instance:
    lut = FLOW_FAMILIES[family].lut
    return Instance(
        lut.type,
        # With its first input low, nextpnr could fold the cell into a carry's. With several high,
        # it could fail to route them.
        *(("i", pin, Const(pin == lut.inputs[0])) for pin in lut.inputs),
        ("p", lut.table, Const(0, LUT_ROWS)),
        ("o", lut.output, output),
        a_keep=1,
        a_baud_bit=index,
    )


def pin_constraints(board: Board) -> str:
    """The text of nextpnr's file. The UART's wires idle high, even with nothing attached."""
    held_high = {f"high{index}": pin for index, pin in enumerate(board.high_pins)}
    pulled_up = {"rx": board.rx_pin, "tx": board.tx_pin, **held_high}
    pins = [
        BoardPin("oscillator", board.clock_pin, board.clock_standard, pulled_up=False),
        *(BoardPin(*wire, board.uart_standard, pulled_up=True) for wire in pulled_up.items()),
    ]
    return "".join(map(FLOW_FAMILIES[board.chip.family].pin_constraint, pins))
