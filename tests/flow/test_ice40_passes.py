"""The passes over a packed iCE40 design. `test_bitstream` runs a design that they have changed."""

from itertools import product

import pytest

from xnorforge.boards.flow.families.ice40.passes import (
    LUT_INPUTS,
    fill_carry_cells,
    improve_packed,
    shorten_enables,
)

CLOCK, A, B, C, D, CARRY, OUT = range(2, 9)
FIRST_AND_NOT_SECOND = "0000000000010000"  # of I2 and I3, with I0 and I1 low


def cell(table="0" * 16, carry=0, **nets):
    flags = {"CARRY_ENABLE": carry, "DFF_ENABLE": int("CLK" in nets), "NEG_CLK": 0}
    ports = (*LUT_INPUTS, "CIN", "CLK", "CEN", "SR", "O", "COUT")
    return {
        "type": "ICESTORM_LC",
        "attributes": {},
        "parameters": {"LUT_INIT": table, **{name: str(flag) for name, flag in flags.items()}},
        "connections": {port: [nets[port]] if port in nets else [] for port in ports},
        "port_directions": {port: "output" if port in ("O", "COUT") else "input" for port in ports},
    }


def comparator(register, **top):
    """A chain of one carry cell and the LUT that reads it, which also reads the register."""
    chain = {"foot": cell(carry=1, I1=A, I2=B, COUT=CARRY)}
    chain["top"] = cell(I0=OUT, I3=CARRY, CLK=CLOCK, O=20, **top)
    return {"cells": {**chain, "register": register}}


def next_state(packed, levels):
    nets = (packed["connections"][port] for port in LUT_INPUTS)
    row = sum(levels[net[0]] << place for place, net in enumerate(nets) if net)
    return int(packed["parameters"]["LUT_INIT"], 2) >> row & 1


@pytest.mark.parametrize(("first", "second"), [(C, D), (D, C), (A, D), (C, B), (B, A)])
def test_a_register_keeps_its_function_and_the_carry_its_inputs(first, second):
    module = comparator(cell(FIRST_AND_NOT_SECOND, I2=first, I3=second, CLK=CLOCK, O=OUT))
    assert fill_carry_cells(module) == 1
    assert set(module["cells"]) == {"foot", "top"}
    wires = (foot := module["cells"]["foot"])["connections"]
    assert [wires[port] for port in ("I1", "I2", "CLK", "O")] == [[A], [B], [CLOCK], [OUT]]
    inputs = [net for port in LUT_INPUTS for net in wires[port]]
    assert len(inputs) == len(set(inputs))
    for bits in product((0, 1), repeat=4):
        levels = dict(zip((A, B, C, D), bits, strict=True))
        assert next_state(foot, levels) == (levels[first] & ~levels[second])


@pytest.mark.parametrize(
    ("register", "top"),
    [
        ({"I0": C, "CEN": D}, {}),
        ({"I0": C, "SR": D}, {}),
        ({"I0": C}, {"CEN": D}),
        ({"I0": C, "I1": D, "I2": 30}, {}),
        ({"I0": C, "CLK": 30}, {}),
    ],
    ids=["enable", "reset", "enable in the chain", "three inputs", "another clock"],
)
def test_a_register_that_cannot_share_the_cell_stays(register, top):
    module = comparator(cell(**{"CLK": CLOCK, "O": OUT, **register}), **top)
    assert fill_carry_cells(module) == 0
    assert "register" in module["cells"]


@pytest.mark.parametrize(("excess", "saved"), [(0, 0), (5, 1)])
def test_a_register_at_the_foot_of_a_long_carry_moves_only_in_a_full_chip(excess, saved):
    chain = {
        f"bit{n}": cell(carry=1, I1=OUT + 10 * n, CIN=100 + n, COUT=101 + n) for n in range(10)
    }
    module = {"cells": {**chain, "register": cell(I0=C, CLK=CLOCK, O=OUT)}}
    assert improve_packed(module, excess) == saved


@pytest.mark.parametrize(("others", "merged"), [({}, True), ({"I0": D, "I1": 30}, False)])
def test_an_enable_is_one_lut_deep_if_four_inputs_allow(others, merged):
    inner = cell(FIRST_AND_NOT_SECOND, I2=A, I3=B, O=20)
    outer = cell(FIRST_AND_NOT_SECOND, I2=C, I3=20, O=21, **others)
    register = cell(I0=D, CLK=CLOCK, CEN=21, O=OUT)
    shorten_enables({"cells": {"inner": inner, "outer": outer, "register": register}})
    assert ([20] not in outer["connections"].values()) == merged
    for a, b, c in product((0, 1), repeat=3):
        levels = {A: a, B: b, C: c, D: 0, 30: 0, 20: a & ~b}
        assert next_state(outer, levels) == c & ~(a & ~b)
