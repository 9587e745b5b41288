"""A design's dimensions and timing, without its contents. The planner weighs thousands of these."""

from collections.abc import Sequence
from dataclasses import dataclass

from xnorforge.compiler.device import Device, device_named
from xnorforge.compiler.lowering import Affine
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.schedule import Schedule, schedule
from xnorforge.compiler.stores import Need, in_blocks, in_spram, place_memories
from xnorforge.hw.array import ArrayShape, Column
from xnorforge.hw.engine.shape import Datapath, Drain
from xnorforge.hw.memory import Store
from xnorforge.hw.pipeline import Pipelining
from xnorforge.hw.queue import CREDIT_LATENCY, QUEUE_LATENCY
from xnorforge.hw.streamed import StreamedShape
from xnorforge.hw.tile import BLOCK, SPRAM
from xnorforge.hw.unrolled import UnrolledShape

# An iCE40 register costs a whole cell; an ECP5 has registers to spare and is limited by its wires.
PIPELINING = {
    "ice40": Pipelining(read_latency=1, wire_stages=0, level_budget=11),
    "ecp5": Pipelining(read_latency=3, wire_stages=1, level_budget=0),
}
# For latency, a streamed layer's full adders share a clock with the adders above them. An unrolled
# layer's cannot: they are shared, so their wires are long.
PROMPT_LEVEL_BUDGET = 11


@dataclass(frozen=True)
class Outline:
    """`first` is the folded stage, if there is one. `stores["lane"]` stands for every lane's."""

    plan: Plan
    device: Device
    first: Schedule | StreamedShape | None
    unrolled: tuple[UnrolledShape, ...]
    stores: dict[str, Store]
    cycles_per_inference: int
    latency_cycles: int

    def tiles(self, style: str) -> int:
        return sum(
            store.tiles * (self.plan.lanes if name == "lane" else 1)
            for name, store in self.stores.items()
            if store.style == style
        )

    @property
    def brams(self) -> int:
        return self.tiles(BLOCK)

    @property
    def sprams(self) -> int:
        return self.tiles(SPRAM)


def outline(layers: Sequence[Affine], plan: Plan) -> Outline:
    device = device_named(plan.device)
    if plan.form == "engine":
        return _engine(layers, plan, device)
    return _chain(layers, plan, device)


def _blocks(plan: Plan, device: Device) -> int:
    return device.brams if plan.max_brams is None else min(device.brams, plan.max_brams)


def _column(layers: Sequence[Affine], least_width: int = 2) -> Column:
    """An accumulator for all these layers. It counts whole matches, and scores count halves."""
    width = max([least_width, *(layer.readout.width - 1 for layer in layers)])
    return Column(width, doubles=any(layer.terms[0].shift for layer in layers))


def _queue(layers: Sequence[Affine], samples: int) -> Need:
    """A queue with which `samples` can be under way while the next comes in."""
    depth = 1 << (samples + CREDIT_LATENCY - 1).bit_length()
    return Need(layers[-1].readout.output_width, depth, written=True)


def _engine(layers: Sequence[Affine], plan: Plan, device: Device) -> Outline:
    pipelining = PIPELINING[device.family]
    # Where a hidden layer leaves columns spare, they hold a count with no bias to centre it.
    uneven = [layer.most_matches for layer in layers[:-1] if layer.neurons % plan.pe]
    least = max([1, *uneven]).bit_length() + 1
    columns = (_column(layers, least),) * plan.head_pe
    columns += (_column(layers[:-1], least),) * (plan.pe - plan.head_pe)
    lead = pipelining.wire_stages
    array = ArrayShape(plan.simd, plan.lanes, columns, pipelining.level_budget, lead, lead)
    drains = Drain(plan.pe, plan.drain), Drain(plan.head_pe, plan.head_drain)
    datapath = Datapath(array, pipelining, layers[-1].readout, *drains)
    program = schedule(layers, datapath, plan.prompt)
    shape = program.shape
    latency = shape.latency + QUEUE_LATENCY

    # At full rate a sample may wait a whole frame for its turn, then for the lanes before it.
    longest_stay = shape.frame + latency - shape.beats + plan.lanes + CREDIT_LATENCY
    rows, clocks = shape.shared_rows or shape.steps, pipelining.read_latency
    weights = Need(plan.simd * plan.pe, rows, plan.loads_weights, clocks)
    needs = {
        "steps": Need(sum(shape.step_fields.values()), shape.steps, clocks=clocks),
        "passes": Need(sum(shape.pass_fields.values()), shape.passes, plan.loads_weights),
        "queue": _queue(layers, plan.lanes * -(-longest_stay // shape.frame) - 1),
    }
    stores = {"lane": in_blocks(device.family, plan.simd, shape.lane_depth)}
    if plan.spram:
        stores["weights"] = in_spram(weights.width, weights.depth)
    else:
        needs["weights"] = weights
    stores |= place_memories(
        device.family, needs, _blocks(plan, device) - plan.lanes * stores["lane"].tiles
    )
    return Outline(plan, device, program, (), stores, shape.frame // plan.lanes, latency)


def _chain(layers: Sequence[Affine], plan: Plan, device: Device) -> Outline:
    pipelining = PIPELINING[device.family]
    budget = pipelining.level_budget
    first, rest, needs = None, layers, {}
    cycles = latency = 1
    if plan.form == "streamed":
        layer, *rest = layers
        columns = (_column([layer]),) * layer.neurons
        # Each weight has one user and each input has many, so only the inputs need a lead.
        own_budget = PROMPT_LEVEL_BUDGET if plan.prompt else budget
        array = ArrayShape(plan.simd, 1, columns, own_budget, x_lead=1, weight_lead=0)
        first = StreamedShape(array, pipelining, layer.readout, layer.inputs, layer.input_planes)
        cycles, latency = first.beats, first.latency
        needs["weights"] = Need(
            plan.simd * layer.neurons, first.beats + 1, clocks=pipelining.read_latency
        )
    unrolled = tuple(
        UnrolledShape(
            layer.inputs, tuple(term.shift for term in layer.terms), layer.readout, budget
        )
        for layer in rest
    )
    latency += sum(shape.latency for shape in unrolled) + QUEUE_LATENCY
    needs["queue"] = _queue(layers, -(-(latency + CREDIT_LATENCY) // cycles))
    stores = place_memories(device.family, needs, _blocks(plan, device))
    return Outline(plan, device, first, unrolled, stores, cycles, latency)
