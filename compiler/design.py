"""The compiler from end to end: a network and a plan become ROM contents and a core."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from amaranth.lib import wiring
from numpy.typing import ArrayLike

from xnorforge.base.errors import InputError
from xnorforge.compiler.encoder import ways_to_grade
from xnorforge.compiler.estimate import Estimate, estimate
from xnorforge.compiler.lowering import Lowered, lower, with_weights
from xnorforge.compiler.outline import BUFFER, QUEUE, Outline, outline
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.stages.stage import Roms
from xnorforge.hw.copies import Copies
from xnorforge.hw.core import Core, Section, WholeSample
from xnorforge.hw.families import FABRICS
from xnorforge.hw.loader import ImageFormat, Loader
from xnorforge.hw.memory import TiledMemory
from xnorforge.hw.queue import AnswerQueue
from xnorforge.model.feed import Feed
from xnorforge.model.golden import Codes
from xnorforge.model.network import Integers, Network
from xnorforge.model.raw_feed import RawFeed


def compile_network(network: Network, plan: Plan) -> "Design":
    layers = lower(network, any_weights=plan.reloadable)
    graders = ways_to_grade(RawFeed.of(network, plan.raw_inputs)) if plan.raw_inputs else []
    shape = outline(layers, plan, graders)
    ports = Ports.of(network, shape.input_width, shape.feed)
    return Design(network, plan, ports, layers, shape, _roms(shape, layers))


def _roms(shape: Outline, layers: Sequence[Lowered]) -> tuple[Roms, ...]:
    runs = shape.plan.split(layers)
    first, *rest = (stage.roms(run) for stage, run in zip(shape.stages, runs, strict=True))
    return (first | shape.encoder.graders.roms if shape.encoder else first), *rest


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """`roms` has the contents of each stage's memories."""

    network: Network
    plan: Plan
    ports: Ports
    layers: tuple[Lowered, ...]
    outline: Outline
    roms: tuple[Roms, ...]

    def __repr__(self) -> str:
        shape, clocks = self.network.shape, self.cycles_per_inference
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
        return self.outline.batch

    @property
    def estimate(self) -> Estimate:
        return estimate(self.outline)

    @property
    def feed(self) -> Feed:
        return self.outline.feed

    def encode(self, data: ArrayLike) -> Codes:
        """The integers that the core takes, one row a sample: codes, or else raw inputs."""
        return self.feed.encode(self.network, data)

    def evaluate(self, inputs: Codes) -> Integers:
        """The integers that the core must answer those with."""
        return self.feed.evaluate(self.network, inputs)

    def core(self, family: str | None = None) -> wiring.Component:
        """The accelerator, in portable logic or in the cells of `family`."""
        if family not in FABRICS:
            families = " and ".join(filter(None, FABRICS))
            raise InputError(f"there is no family {family!r}; the families are {families}")
        cores = [self._one_core(family) for _ in range(self.plan.copies)]
        if self.outline.copies is None:
            return cores[0]
        (style,) = (each.tiling.style for each in self.outline.memories if each.name == BUFFER)
        return Copies(cores, self.outline.copies, FABRICS[family].ram_style(style))

    def _one_core(self, family: str | None) -> Core:
        fabric, stages, runs = FABRICS[family], self.outline.stages, [*self.plan.split(self.layers)]
        loader = Loader(self._image_format) if self.plan.loads_weights else None
        memories, sections = self._memories(loader, portable=family is None), []
        for section in self.outline.sections:
            first = stages[section.start]
            chain = [] if first.takes_beats else [WholeSample(first.input_width, first.planes)]
            for n in section:
                chain += stages[n].components(runs[n], memories[n], fabric)
            queue = memories[section[-1]][QUEUE].tiling
            style = fabric.ram_style(queue.style)
            sections.append(
                Section(chain, first.planes, AnswerQueue(queue.width, queue.depth, style))
            )
        encoder = self.outline.encoder
        return Core(sections, loader, encoder.component(memories[0], fabric) if encoder else None)

    def _memories(self, loader: Loader | None, portable: bool) -> list[dict[str, TiledMemory]]:
        memories: list[dict[str, TiledMemory]] = [{} for _ in self.roms]
        writes = iter(loader.writes if loader else ())
        for stage, name, memory, tiling in self.outline.memories:
            if memory.is_loaded:
                memories[stage][name] = TiledMemory(tiling, write=next(writes))
            else:
                # In portable Verilog, narrow tiles would take a line for every few bits.
                tiling = tiling.untiled() if portable else tiling
                memories[stage][name] = TiledMemory(tiling, self.roms[stage].get(name, ()))
        return memories

    @property
    def image(self) -> bytes | None:
        """What the core must be sent before it can work, unless its weights are built in."""
        return self._image(self.roms) if self.plan.loads_weights else None

    def image_for(self, other: Network) -> bytes:
        """The image that makes this design's core compute `other`."""
        if not self.plan.reloadable:
            raise InputError(
                "this design has room for its own weights only; build with --reloadable"
            )
        if other.widths != self.network.widths:
            raise InputError(f"the design is for widths {self.network.widths}, not {other.widths}")
        other = other.with_levels_of(self.network)
        if other.tables:
            raise InputError("tables cannot be loaded; the model needs a build of its own")
        built = with_weights(self.layers)
        layers = with_weights(lower(other, formats=[layer.format for layer in built]))
        for number, (ours, theirs) in enumerate(zip(built, layers, strict=True), 1):
            widened = replace(theirs.readout, width=max(theirs.readout.width, ours.readout.width))
            padding = {each.geometry and each.geometry.padding for each in (ours, theirs)}
            if theirs.terms != ours.terms or widened != ours.readout or len(padding) > 1:
                raise InputError(
                    f"layer {number} differs from the design's in its kind, or in the bits of its "
                    "weights, inputs, levels or offsets; it needs a build of its own"
                )
        self.feed.for_model(other)
        return self._image(_roms(self.outline, layers))

    @property
    def _image_format(self) -> ImageFormat:
        return ImageFormat(tuple(m.tiling for m in self.outline.memories if m.memory.is_loaded))

    def _image(self, roms: Sequence[Roms]) -> bytes:
        loaded = (m for m in self.outline.memories if m.memory.is_loaded)
        return self._image_format.pack([roms[m.stage][m.name] for m in loaded])
