"""The compiler from end to end: a network and a plan become ROM contents and a core."""

from dataclasses import dataclass, replace

from amaranth.lib import wiring

from xnorforge.base.errors import InputError
from xnorforge.compiler.cost import Estimate, estimate
from xnorforge.compiler.lowering import Affine, lower
from xnorforge.compiler.outline import Outline, outline
from xnorforge.compiler.packing import Roms, pack_engine, pack_streamed
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.schedule import Schedule
from xnorforge.hw.core import Core, WholeSample
from xnorforge.hw.engine.engine import LOADED_STORES, Engine
from xnorforge.hw.families import FABRICS
from xnorforge.hw.loader import Loader
from xnorforge.hw.queue import AnswerQueue
from xnorforge.hw.streamed import Streamed, StreamedShape
from xnorforge.hw.unrolled import Unrolled
from xnorforge.model.network import Network


def compile_network(network: Network, plan: Plan) -> "Design":
    layers = lower(network, roomy=plan.reloadable)
    shape = outline(layers, plan)
    roms = {}
    if isinstance(shape.first, Schedule):
        roms = pack_engine(layers, shape.first)
    elif isinstance(shape.first, StreamedShape):
        roms = pack_streamed(layers[0], plan.simd)
    return Design(network, plan, Ports.of(network, plan.simd), layers, shape, roms)


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    network: Network
    plan: Plan
    ports: Ports
    layers: tuple[Affine, ...]
    outline: Outline
    roms: Roms

    def __repr__(self) -> str:
        shape, clocks = "-".join(map(str, self.network.widths)), self.cycles_per_inference
        return f"<Design of {shape} for {self.plan.device}: {self.plan}, {clocks} clocks each>"

    @property
    def cycles_per_inference(self) -> int:
        return self.outline.cycles_per_inference

    @property
    def latency_cycles(self) -> int:
        """Clocks from taking a lone sample's first beat to offering its answer."""
        return self.outline.latency_cycles

    @property
    def batch(self) -> int:
        """At full rate, this many answers come every `batch * cycles_per_inference` clocks."""
        return self.plan.lanes

    @property
    def estimate(self) -> Estimate:
        return estimate(self.outline)

    def core(self, family: str | None = None) -> wiring.Component:
        """The accelerator, in portable logic or in the cells of `family`."""
        fabric, first, stores = FABRICS[family], self.outline.first, self.outline.stores
        if family is None and not self.plan.loads_weights:
            # Narrow tiles would take a line of Verilog for every few bits.
            stores = {name: store.untiled() for name, store in stores.items()}
        if isinstance(first, Schedule):
            roms = {"steps": self.roms["steps"]} if self.plan.loads_weights else self.roms
            stages = [Engine(first.shape, stores, roms, fabric)]
        elif isinstance(first, StreamedShape):
            weights, biases = self.roms["weights"], self.roms["biases"]
            stages = [Streamed(first, stores["weights"], weights, biases, fabric)]
        else:
            stages = [WholeSample(self.plan.simd)]
        unrolled = self.outline.unrolled
        for shape, layer in zip(unrolled, self.layers[-len(unrolled) :], strict=False):
            planes = layer.weights[[term.weight_plane for term in layer.terms]]
            stages.append(Unrolled(shape, planes, layer.biases.tolist(), fabric))
        queue = stores["queue"]
        return Core(stages, AnswerQueue(queue.width, queue.depth, fabric.ram_style(queue.style)))

    @property
    def image(self) -> bytes | None:
        """What the core must be sent before it can work, unless its weights are built in."""
        return self._image(self.roms) if self.plan.loads_weights else None

    def image_for(self, other: Network) -> bytes:
        """The image that makes this design's core compute `other`."""
        if not self.plan.reloadable or not isinstance(self.outline.first, Schedule):
            raise InputError(
                "this design has room for its own weights only; build with --reloadable"
            )
        if other.widths != self.network.widths:
            raise InputError(f"the design is for widths {self.network.widths}, not {other.widths}")
        layers = lower(other)
        for number, (ours, theirs) in enumerate(zip(self.layers, layers, strict=True), 1):
            widened = replace(theirs.readout, width=max(theirs.readout.width, ours.readout.width))
            if theirs.terms != ours.terms or widened != ours.readout:
                raise InputError(
                    f"layer {number} differs from the design's in its kind, or in the bits of its "
                    "inputs, scales or offsets; it needs a build of its own"
                )
        return self._image(pack_engine(layers, self.outline.first))

    def _image(self, roms: Roms) -> bytes:
        loader = Loader(tuple(self.outline.stores[name] for name in LOADED_STORES))
        return loader.image([roms[name] for name in LOADED_STORES])
