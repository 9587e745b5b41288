"""An iCE40's PLL, and the limits on its clock that nextpnr does not check, from the data sheets."""

from bisect import bisect_right
from collections.abc import Iterator

from amaranth import Instance, Value

from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.pll import Clock, Pll

SPRAM_MHZ = 70
CLOCK_NETWORK_MHZ = {"hx1k": 275, "hx8k": 275, "up5k": 185}
FASTEST_PLL_INPUT_MHZ = 133
SLOWEST_DETECTOR_MHZ = 10
SLOWEST_VCO_MHZ, FASTEST_VCO_MHZ = 533, 1066
SLOWEST_OUTPUT_MHZ = 16
FACTORS, SHIFTS = range(1, 129), range(1, 7)  # what DIVF + 1 and DIVQ can be


def ceiling_mhz(chip: Chip, brams: int, sprams: int) -> float:
    return SPRAM_MHZ if sprams else CLOCK_NETWORK_MHZ[chip.device.name]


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

    def fastest_oscillator_mhz(self) -> float:
        return FASTEST_PLL_INPUT_MHZ

    def clocks(self) -> Iterator[Clock]:
        for divider, detector in self.detectors(SLOWEST_DETECTOR_MHZ):
            loop_filter = 1 + bisect_right(self.FILTER_LIMITS_MHZ, detector)
            for factor in FACTORS:
                for shift in SHIFTS:
                    vco = detector * factor
                    if (
                        SLOWEST_VCO_MHZ <= vco <= FASTEST_VCO_MHZ
                        and vco / 2**shift >= SLOWEST_OUTPUT_MHZ
                    ):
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
