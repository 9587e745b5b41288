"""What stands between a board's pins and the system: the PLL, the reset and some constants.

Nothing here depends on the clock. `bitstream.py` sets the PLL and the transport's settings after
routing, and finds their cells by the attributes `main_pll` and `setting_bit`.
"""

from amaranth import Cat, ClockDomain, Const, Instance, Module, Signal, Value
from amaranth.lib.cdc import FFSynchronizer

from xnorforge.base.errors import InputError
from xnorforge.boards.catalog.board import Board, BoardPin
from xnorforge.boards.flow.clocking import pll_of
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.family import LUT_ROWS
from xnorforge.boards.transports import DEFAULT_TRANSPORT, Transport
from xnorforge.compiler.export.verilog import to_rtlil
from xnorforge.hw.link.link import Link

# Block RAM may read zeros for 3 us after configuration. This is 15 us at the fastest clock.
RESET_BITS = 12


def top_sources(system: Link, board: Board, transport: Transport) -> dict[str, str]:
    """All that synthesis reads."""
    sources = {
        "top.il": shell_rtlil(system, board, transport),
        "library.v": transport.library(board),
    }
    return {name: text for name, text in sources.items() if text}


def shell_rtlil(system: Link, board: Board, transport: Transport = DEFAULT_TRANSPORT) -> str:
    """The module `top`, with the pins of the system's transport."""
    m = Module()
    oscillator, locked = Signal(name="oscillator"), Signal(name="locked")
    highs = [Signal(name=f"high{index}") for index in range(len(board.high_pins))]
    m.domains.sync = sync = ClockDomain()
    m.submodules.pll = pll_of(board).instance(oscillator, sync.clk, locked)
    m.submodules.system = system
    m.d.comb += sync.rst.eq(reset_after(m, locked)), Cat(highs).eq(-1)
    settings = Cat(getattr(system, name) for name in system.transport.settings)
    for index, bit in enumerate(settings):
        m.submodules[f"setting_bit{index}"] = _constant_lut(board.chip.family, index, bit)
    return to_rtlil(m, ports=[oscillator, *transport.ports(m, system, board), *highs])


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
        a_setting_bit=index,
    )


def pin_constraints(board: Board, transport: Transport = DEFAULT_TRANSPORT) -> str:
    """The text of nextpnr's file."""
    pins = [
        BoardPin("oscillator", board.clock_pin, board.clock_standard, pulled_up=False),
        *transport.pins(board),
        *(
            BoardPin(f"high{index}", pin, board.uart_standard, pulled_up=True)
            for index, pin in enumerate(board.high_pins)
        ),
    ]
    users: dict[str, str] = {}
    for port, pin, *_ in pins:
        if users.setdefault(pin, port) != port:
            raise InputError(f"pin {pin} of {board.name} cannot serve both {users[pin]} and {port}")
    return "".join(map(FLOW_FAMILIES[board.chip.family].pin_constraint, pins))
