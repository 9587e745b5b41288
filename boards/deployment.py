"""`Deployment`: what a host must know of a design to drive it, as plain data.

A build folder stores it, so a bitstream stays usable whatever becomes of the compiler.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any

from xnorforge.base.errors import InputError
from xnorforge.compiler.design import Design, compile_network
from xnorforge.compiler.export.identity import identity_hash
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.ports import Ports, lowest_code
from xnorforge.hw.link.format import IDENTITY_BYTES, Layout
from xnorforge.model.feed import CODES, Feed
from xnorforge.model.network import Network
from xnorforge.model.raw_feed import RawFeed
from xnorforge.model.raw_format import RawFormat

MOST_TIMED_ANSWERS = 1024
MOST_TIMED_CLOCKS = 1 << 15  # `build` simulates them all
# The self-test lets these go by after the timing has settled, and as many lone answers.
SPARE_BATCHES = 3


@dataclass(frozen=True, eq=False)
class Deployment:
    """The timing and the `image` are a `Design`'s. Only new weights need the `plan`."""

    network: Network
    image: bytes | None
    plan: dict[str, Any]
    ports: Ports
    layout: Layout
    cycles_per_inference: int
    latency_cycles: int
    batch: int
    feed: Feed = CODES

    @classmethod
    def of(cls, design: Design) -> "Deployment":
        timing = design.cycles_per_inference, design.latency_cycles, design.batch
        plan, layout = design.plan.to_dict(), layout_of(design)
        return cls(design.network, design.image, plan, design.ports, layout, *timing, design.feed)

    def to_dict(self) -> dict[str, Any]:
        """All but the network and the image, for JSON."""
        apart = "network", "image", "feed"
        fields = {name: value for name, value in vars(self).items() if name not in apart}
        fields |= self.feed.to_dict()
        layout = asdict(self.layout) | {"identity": self.layout.identity.hex()}
        return fields | {"ports": asdict(self.ports), "layout": layout}

    @classmethod
    def from_dict(
        cls, fields: dict[str, Any], network: Network, image: bytes | None
    ) -> "Deployment":
        identity = bytes.fromhex(fields["layout"]["identity"])
        parts: dict[str, Any] = {
            "ports": Ports.from_dict(fields["ports"]),
            "layout": Layout(**fields["layout"] | {"identity": identity}),
        }
        fields = dict(fields)
        if raw := fields.pop("raw_inputs", None):
            parts["feed"] = RawFeed(network, RawFormat.from_dict(raw))
        return cls(network, image, **fields | parts)

    def recompiled(self) -> Design:
        """What the installed compiler makes of the plan, which may not be what was built."""
        return compile_network(self.network, Plan.from_dict(self.plan))

    def reloaded(self, other: Network) -> "Deployment":
        """The same core with the weights of `other`.

        Laying those out takes the compiler, which must first reproduce the image that we have.
        """
        if not self.plan.get("reloadable"):
            raise InputError(
                "this design has room for its own weights only; build with --reloadable"
            )
        try:
            design = self.recompiled()
        except (KeyError, TypeError):
            design = None
        if design is None or design.image != self.image:
            raise InputError(
                "this xnorforge lays out weights otherwise than the one that made the build, "
                "so the build takes only its own; build again with --reloadable"
            )
        image, feed = design.image_for(other), self.feed.for_model(other)
        ports = replace(self.ports, lowest=lowest_code(other, feed))
        return replace(self, network=other, image=image, ports=ports, feed=feed)


def layout_of(design: Design) -> Layout:
    ports, batch = design.ports, design.batch
    answers = min(MOST_TIMED_ANSWERS, MOST_TIMED_CLOCKS // design.cycles_per_inference)
    return Layout(
        _identity(design),
        ports.input_width,
        ports.plane_bits,
        ports.output_width,
        loads_weights=design.plan.loads_weights,
        warm_up_answers=design.outline.settling + SPARE_BATCHES * (batch + 1),
        timed_answers=batch * max(1, answers // batch),
        takes_planes=design.outline.takes_planes,
    )


def _identity(design: Design) -> bytes:
    """Tells models apart, and also builds of one model that a host must drive differently."""
    timing = design.cycles_per_inference, design.latency_cycles
    return identity_hash(design, asdict(design.ports), timing)[:IDENTITY_BYTES]
