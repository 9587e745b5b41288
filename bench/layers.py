"""One layer, ours and its peers', through the same harness, tools and flags."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from amaranth import Cat, ClockSignal, Instance, Module, Signal, Value

from bench.designs import random_network
from bench.pool import side_by_side
from bench.textbook import LEAVES, TextbookArray
from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog.chip import Chip
from xnorforge.boards.flow.clocking import ceiling_mhz
from xnorforge.boards.flow.options import PLACERS
from xnorforge.boards.flow.routing import place_and_route
from xnorforge.boards.flow.synthesis import synthesize
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.device import Device
from xnorforge.compiler.export.verilog import to_rtlil
from xnorforge.compiler.families import DEVICES, FAMILIES
from xnorforge.compiler.memories import in_blocks
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.stages import Unrolled
from xnorforge.hw.array import Array, ArrayShape, Column
from xnorforge.hw.families import FABRICS
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.pipeline import delay, wrapping_counter
from xnorforge.model.golden import evaluate
from xnorforge.model.network import Layer, Network

Row = dict[str, Any]
INPUTS, NEURONS, ACCUMULATOR = 784, 64, 10
# Both fill 28 of a UP5K's 30 block RAMs.
FOLDINGS = ((56, 8), (112, 4))
ALKAID_CUTOFFS = (1, 2)


def measure(
    m: Module, x: Signal, y: Value, synapses: int, device: Device, sources: Mapping[str, str]
) -> Row:
    """Shift `x` in from one pin and fold `y` onto another, so that no logic is idle."""
    pin, signature = Signal(name="pin"), Signal(len(y), reset_less=True)
    m.d.sync += x.eq(Cat(pin, x)), signature.eq(Cat(0, signature) ^ y)
    out = delay(m, signature[-1], name="out")
    top = to_rtlil(m, ports=[pin, out])
    netlist, chip = synthesize({**sources, "top.il": top}, device), Chip.typical(device)
    ours, theirs = (place_and_route(netlist, chip, placer=placer) for placer in PLACERS)
    # A layer is no faster than its block RAM, whatever nextpnr finds.
    ceiling = ceiling_mhz(chip, ours.brams, sprams=0)
    ours, theirs = (replace(each, fmax_mhz=min(each.fmax_mhz, ceiling)) for each in (ours, theirs))
    best = max(ours, theirs, key=lambda routed: routed.fmax_mhz / routed.luts)
    return {
        "device": device.name,
        "cells, our flow": ours.luts,
        "MHz, our flow": round(ours.fmax_mhz, 1),
        "cells, nextpnr's": theirs.luts,
        "MHz, nextpnr's": round(theirs.fmax_mhz, 1),
        "million synapses/s a cell": round(synapses * best.fmax_mhz / best.luts, 1),
    }


def folded_rows() -> Iterator[Row]:
    """A 784 x 64 layer with its weights in block RAM, accumulators and thresholds included."""
    devices = DEVICES["up5k"], DEVICES["ecp5-25"]
    return side_by_side(_folded, product(devices, FOLDINGS, ("xnorforge", "textbook")))


def _folded(device: Device, folding: tuple[int, int], design: str) -> Row:
    m, (simd, pe), pipelining = Module(), folding, FAMILIES[device.family].pipelining
    fabric = FABRICS[device.family]
    if design == "textbook":
        leaves = LEAVES[device.family]
        array: Any = TextbookArray(simd, pe, ACCUMULATOR, pipelining.rank_budget, fabric, leaves)
    else:
        columns = (Column(ACCUMULATOR, False),) * pe
        shape = ArrayShape(simd, 1, columns, pipelining.rank_budget, 0, 0)
        array = Array(shape, fabric)
    m.submodules.array = array
    random = np.random.default_rng(0)
    words, passes = INPUTS // simd, NEURONS // pe
    weights = [
        int.from_bytes(random.bytes(simd * pe // 8), "little") for _ in range(words * passes)
    ]
    memory = TiledMemory(in_blocks(FAMILIES[device.family], simd * pe, len(weights)), weights)
    step, _ = wrapping_counter(m, len(weights), 1, "step")
    _, last = wrapping_counter(m, words, 1, "word")
    x = Signal(simd, reset_less=True)
    m.d.comb += [
        array.x[0].eq(x),
        array.weights.eq(memory.read(m, fabric, pipelining.read_latency, step)),
        array.first.eq(last),
        # Any bits that vary will do for thresholds.
        array.biases.eq(Cat(x, x)),
    ]
    signs = Cat(total[-1] for total in array.totals[0])
    row = measure(m, x, signs, simd * pe, device, {})
    return {"design": f"{design}, {pe} PE x {simd} SIMD", **row}


def unrolled_rows() -> Iterator[Row]:
    """A 64 x 64 layer with constant weights, one inference a clock."""
    network = random_network((64, 64), "bits")
    peers = [(f"alkaid, latency_cutoff={n}", _alkaid(network, n)) for n in ALKAID_CUTOFFS]
    return side_by_side(partial(_unrolled, network), [("xnorforge", {}), *peers])


def _unrolled(network: Network, name: str, peer: Mapping[str, str]) -> Row:
    """The peer's sources, or ours if there are none."""
    device = DEVICES["ecp5-25"]
    m, x, y = Module(), Signal(64, reset_less=True), Signal(64)
    if peer:
        m.submodules.layer = Instance("peer", i_clk=ClockSignal(), i_model_inp=x, o_model_out=y)
    else:
        design = compile_network(network, Plan(device.name, (Unrolled(),)))
        (layer,) = design.outline.stages[0].components(design.layers, {}, FABRICS[device.family])
        m.submodules.layer = layer
        m.d.comb += layer.i.payload.eq(x), y.eq(layer.o.payload)
    return {"design": name, **measure(m, x, y, 64 * 64, device, peer)}


def _alkaid(network: Network, cutoff: int) -> dict[str, str]:
    from alkaid.codegen import RTLModel
    from alkaid.trace import FVArray, HWConfig, trace

    (layer,) = network.layers
    assert isinstance(layer, Layer)
    weights = layer.weights.T.astype(np.int64)
    zeros = np.zeros(len(weights), np.int64)
    x = FVArray.from_kif(zeros, zeros + 1, zeros, HWConfig(1, 1, -1))
    # Its inputs are 0 and 1, where ours stand for -1 and +1.
    logic = trace(x, x @ weights >= (layer.thresholds[:, 0] + weights.sum(axis=0)) // 2 + 1)
    codes = np.random.default_rng(0).integers(0, 2, (256, len(weights)))
    if not np.array_equal(logic.predict(codes.astype(np.float64)), evaluate(network, codes)):
        raise CheckError("alkaid was given another function than ours")
    with tempfile.TemporaryDirectory() as folder:
        RTLModel(logic, folder, prj_name="peer", latency_cutoff=cutoff).write()
        return {f"{f.stem}.sv": f.read_text() for f in sorted(Path(folder, "src").rglob("*.v"))}
