"""The clocks that a board's PLL can make, within the limits of the data sheets."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from amaranth import Const, Instance, Signal, Value

from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog.board import Board
from xnorforge.boards.flow.ceilings import ceiling_mhz, fastest_oscillator_mhz
from xnorforge.compiler.outline import Outline

SLOWEST_DETECTOR_MHZ = 10  # of the phase detector, in both families


@dataclass(frozen=True)
class Clock:
    """A frequency, and the parameters of the PLL's cell that make it."""

    mhz: float
    parameters: dict[str, int]

    @property
    def hz(self) -> float:
        return self.mhz * 1e6


class Pll(ABC):
    def __init__(self, board: Board) -> None:
        self.board = board
        if board.clock_mhz > (limit := fastest_oscillator_mhz(board.chip, board.clock_standard)):
            raise InputError(
                f"{board.name}: clock_mhz is {board.clock_mhz}, but this chip takes at most "
                f"{limit:g} with {board.clock_standard}"
            )

    @abstractmethod
    def clocks(self) -> Iterator[Clock]:
        """Those with the faster phase detector, which jitter less, come first."""

    @abstractmethod
    def instance(self, reference: Value, output: Value, locked: Value) -> Instance:
        """The cell, set to no clock in particular."""

    def fastest(self, limit_mhz: float) -> Clock:
        clocks = [clock for clock in self.clocks() if clock.mhz <= limit_mhz]
        if not clocks:
            raise CheckError(
                f"timing is missed: the design allows {limit_mhz:.1f} MHz, "
                "and the board's PLL makes no clock that slow"
            )
        return max(clocks, key=lambda clock: round(clock.mhz, 9))

    def detectors(self) -> Iterator[tuple[int, float]]:
        """Each input divider, and the frequency that it leaves for the phase detector."""
        for divider in range(1, int(self.board.clock_mhz / SLOWEST_DETECTOR_MHZ) + 1):
            yield divider, self.board.clock_mhz / divider


class Ice40Pll(Pll):
    """out = in * (DIVF + 1) / (DIVR + 1) / 2^DIVQ"""

    FILTER_LIMITS_MHZ = (17, 26, 44, 66, 101)
    # The only PLL of these chips shares its wires with one pin, and must then own that pin.
    PADS = (
        ("iCE40UP5K", "SG48", "35"),
        ("iCE40UP5K", "UWG30", "B3"),
        ("iCE40HX1K", "TQ144", "49"),
        ("iCE40HX1K", "VQ100", "33"),
    )

    def clocks(self) -> Iterator[Clock]:
        for divider, detector in self.detectors():
            loop_filter = 1 + bisect_right(self.FILTER_LIMITS_MHZ, detector)
            for factor in range(1, 129):
                for shift in range(1, 7):
                    vco = detector * factor
                    if 533 <= vco <= 1066 and vco / 2**shift >= 16:
                        dividers = {"DIVR": divider - 1, "DIVF": factor - 1, "DIVQ": shift}
                        yield Clock(vco / 2**shift, {**dividers, "FILTER_RANGE": loop_filter})

    def instance(self, reference: Value, output: Value, locked: Value) -> Instance:
        board = self.board
        owns_pin = (board.part, board.package.upper(), board.clock_pin) in self.PADS
        return Instance(
            "SB_PLL40_PAD" if owns_pin else "SB_PLL40_CORE",
            ("i", "PACKAGEPIN" if owns_pin else "REFERENCECLK", reference),
            p_FEEDBACK_PATH="SIMPLE",
            p_PLLOUT_SELECT="GENCLK",
            **{f"p_{name}": 0 for name in ("DIVR", "DIVF", "DIVQ", "FILTER_RANGE")},
            i_RESETB=1,
            i_BYPASS=0,
            o_PLLOUTGLOBAL=output,
            o_LOCK=locked,
            a_main_pll=1,
        )


class Ecp5Pll(Pll):
    """out = in * CLKOP_DIV / CLKI_DIV / CLKOS_DIV

    CLKOP only closes the loop, which leaves every divider free for CLKOS and makes fine steps.
    """

    def clocks(self) -> Iterator[Clock]:
        for divider, detector in self.detectors():
            for factor in range(1, 129):
                if 400 <= detector * factor <= 800:
                    for output_divider in range(1, 129):
                        parameters = {
                            "CLKI_DIV": divider,
                            "CLKOP_DIV": factor,
                            "CLKOP_CPHASE": factor - 1,
                            "CLKOS_DIV": output_divider,
                            "CLKOS_CPHASE": output_divider - 1,
                        }
                        yield Clock(detector * factor / output_divider, parameters)

    def instance(self, reference: Value, output: Value, locked: Value) -> Instance:
        feedback = Signal()
        held_low = ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")
        held_high = ("PHASEDIR", "PHASESTEP", "PHASELOADREG")
        return Instance(
            "EHXPLLL",
            *(("i", pin, Const(0)) for pin in held_low),
            *(("i", pin, Const(1)) for pin in held_high),
            # The loop filter that ecppll gives.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_FEEDBK_PATH="CLKOP",
            p_CLKFB_DIV=1,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOS_ENABLE="ENABLED",
            p_OUTDIVIDER_MUXA="DIVA",
            p_OUTDIVIDER_MUXB="DIVB",
            i_CLKI=reference,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=output,
            o_LOCK=locked,
            a_main_pll=1,
        )


def fastest_clock(board: Board, design: Outline, fmax_mhz: float, margin: float) -> Clock:
    """For a design routed for `fmax_mhz`. The margin holds against the chip's limits too."""
    ceiling = ceiling_mhz(board.chip, design.brams, design.sprams)
    return pll_of(board).fastest(min(fmax_mhz, ceiling) * (1 - margin))


def pll_of(board: Board) -> Pll:
    return Ice40Pll(board) if board.chip.family == "ice40" else Ecp5Pll(board)
