import json
import random
from collections import Counter

import pytest
from amaranth import Cat, Module, Signal
from amaranth.back import rtlil, verilog

from xnorforge.base.programs import run
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.nextpnr import router_progress
from xnorforge.boards.flow.routing import place_and_route
from xnorforge.boards.flow.synthesis import synthesize
from xnorforge.compiler.families import DEVICES, FAMILIES
from xnorforge.hw.families import FABRICS
from xnorforge.hw.tile import BLOCK, Tile, Write
from xnorforge.sim.netlist import cell_models, netlist_verilog
from xnorforge.sim.verilator import compile_simulator

BOTH = """
module both(input clk, output differ, output busy);
  wire [199:0] a, b;
  top netlist(.clk(clk), .rst(1'b0), .o(a));
  source source(.clk(clk), .rst(1'b0), .o(b));
  assign differ = a != b, busy = ^b;
endmodule
"""
DRIVER = """
#include <cstdio>
#include "Vtop.h"
int main() {
  Vtop top;
  int differ = 0, busy = 0;
  for (int half = 0; half < 80000; half++) {
    top.clk = half & 1;
    top.eval();
    if (half > 40000) differ += top.differ, busy += top.busy;
  }
  printf("%d %d", differ, busy);
}
"""


def cells_of(netlist):
    return json.loads(netlist.path.read_text())["modules"]["top"]["cells"].values()


def synthesize_module(m, ports, device):
    return synthesize({"top.il": rtlil.convert(m, ports=ports, emit_src=False)}, DEVICES[device])


def memories(shapes, fabric):
    """Memories that a shift register reads and writes at random, each with a register behind."""
    m, rng, words = Module(), random.Random(0), []
    noise = Signal(71, init=rng.getrandbits(71), reset_less=True)
    m.d.sync += noise.eq(Cat(noise[70] ^ noise[64], noise))
    for (depth, block_width), width, written in shapes:
        # Few addresses, though of every pin, so that most reads find a word that was written.
        places = [rng.randrange(8) for _ in range(depth.bit_length() - 1)]
        reading, writing = (Cat(noise[start + n] for n in places) for start in (0, 16))
        write = Write(writing, noise[32:][:width], writing != reading) if written else None
        rows = () if written else [rng.getrandbits(width) for _ in range(depth)]
        tile = Tile(BLOCK, (depth, block_width), width, reading, True, rows, write)
        words.append(fabric.read_tile(m, tile))
    o = Signal(200, name="o")
    m.d.comb += o.eq(Cat(words))
    return m, [o]


@pytest.mark.parametrize(
    ("device", "cells"), [("ecp5-25", "ecp5"), ("ecp5-25", None), ("up5k", "ice40")]
)
def test_block_rams_behave_as_their_source(device, cells, tmp_path):
    """In every mode. The blocks that Yosys wires up itself vouch for our model of the ECP5's."""
    modes = FAMILIES[DEVICES[device].family].block_shapes
    shapes = [(mode, mode[1], written) for mode in modes for written in (False, True)]
    shapes.append((modes[0], 3, False))
    netlist = synthesize_module(*memories(shapes, FABRICS[cells]), device)
    m, ports = memories(shapes, FABRICS[None])
    sources = {
        **cell_models(DEVICES[device].family),
        "netlist.v": netlist_verilog(netlist, DEVICES[device].family),
        "source.v": verilog.convert(m, name="source", ports=ports, emit_src=False),
        "both.v": BOTH,
        "main.cpp": DRIVER,
    }
    differ, busy = map(int, run([compile_simulator(sources, "both")], tmp_path).split())
    assert differ == 0
    assert 15000 < busy < 25000


@pytest.mark.parametrize(("device", "flip_flop"), [("up5k", "SB_DFF"), ("ecp5-25", "TRELLIS_FF")])
def test_replicas_are_not_merged(device, flip_flop):
    m, i = Module(), Signal(2)
    m.submodules.inner = inner = Module()
    copies = [Signal(2, name=f"r{n}", reset_less=True, attrs={"replica": 1}) for n in range(3)]
    twins = [Signal(name=f"t{n}", reset_less=True) for n in range(3)]
    inner.d.sync += [copy.eq(i) for copy in copies] + [twin.eq(i.xor()) for twin in twins]
    cells = cells_of(synthesize_module(m, [i, *copies, *twins], device))
    assert Counter(cell["type"] for cell in cells)[flip_flop] == 3 * 2 + 1


def shift_register(length, device="hx1k"):
    body = (
        f"reg [{length - 1}:0] r; always @(posedge clk) r <= {{r, i}}; assign o = r[{length - 1}];"
    )
    source = f"module top(input clk, input i, output o); {body} endmodule"
    return synthesize({"top.v": source}, DEVICES[device]), Chip.typical(DEVICES[device])


def test_a_bare_design_is_measured():
    routed = place_and_route(*shift_register(100))
    assert (routed.ffs, routed.brams) == (100, 0)
    assert 100 <= routed.luts <= 102
    assert routed.fmax_mhz > 200
    assert router_progress((routed.folder / "nextpnr.log").read_text()).arcs_left == 0


def test_too_many_cells_tell_how_much_would_fit():
    with pytest.raises(NoFitError, match="the chip has 1,280") as failure:
        place_and_route(*shift_register(1600))
    assert failure.value.share == pytest.approx(0.8, abs=0.01)


def test_pins_may_lie_on_the_far_edges_of_the_die():
    netlist, _ = shift_register(20, "ecp5-25")
    sites = {"clk": "P6", "i": "M13", "o": "P11"}
    pins = "".join(f'LOCATE COMP "{port}" SITE "{site}";\n' for port, site in sites.items())
    assert place_and_route(netlist, Chip("LFE5U-25F", "BG256"), pins=pins).fmax_mhz > 200
