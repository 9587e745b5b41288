"""The C with which a microcontroller drives a build. docs/c.md describes it."""

import math
from typing import TYPE_CHECKING, Any

from xnorforge.boards.host.frames import RATE_MARGIN, RESTART, WAIT
from xnorforge.boards.host.pacing import Pace
from xnorforge.boards.host.payloads import sample_bytes
from xnorforge.boards.transports import Transport
from xnorforge.compiler.export.c.packing import Packing
from xnorforge.compiler.export.c.sources import driver_sources, model_sources
from xnorforge.hw.link import format as protocol
from xnorforge.hw.link.signature import advance

if TYPE_CHECKING:  # the build folder's code calls this module
    from xnorforge.boards.manifest import Build

NAME = "xnorforge"
MODEL_FILES = (f"{NAME}_model.h", f"{NAME}_model.c")
#: All that `c_sources` may write.
C_FILES = (*MODEL_FILES, f"{NAME}_driver.h", f"{NAME}_driver.c")
LEAST_PATIENCE = 64  # waits
#: Each frame ends with an empty core, so it is at least this many times as long as that takes.
FRAME_PER_DRAIN = 16


def c_files(transport: Transport) -> tuple[str, ...]:
    """The names that `c_sources` gives for a build with this transport."""
    return C_FILES if transport.has_c_driver else MODEL_FILES


def c_sources(build: "Build") -> dict[str, str]:
    """The encoder, the decoding of answers, and a driver if the link has one, by file name."""
    deployment = build.deployment
    packing = Packing.of_link(deployment.ports, deployment.layout)
    sources = model_sources(deployment.network, deployment.feed, packing, NAME)
    if not build.transport.has_c_driver:
        return sources
    link = {"transport": build.transport.name, "baud": build.baud, "layout": deployment.layout}
    constants = link | _protocol() | _times(build)
    return sources | driver_sources("link", NAME, deployment.image, **constants)


def _protocol() -> dict[str, Any]:
    return {
        "version": protocol.VERSION,
        "escape": protocol.ESCAPE,
        "literal": protocol.LITERAL,
        "command": protocol.COMMAND,
        "filler": protocol.FILLER,
        "restart": RESTART,
        "modes": {name: mode.value for name, mode in protocol.Mode.__members__.items()},
        "flags": protocol.Status,
        "nibble_crcs": [advance(nibble, protocol.CRC32, 4) for nibble in range(16)],
    }


def _times(build: "Build") -> dict[str, Any]:
    """In waits, at the build's own rate. At a lower one they only last longer."""
    rate = build.transport.bytes_per_second(build.baud)
    pace = Pace(build.deployment, build.clock_hz / rate, has_flow_control=False)
    layout, size = pace.layout, sample_bytes(build.deployment.ports)
    late_bytes = build.transport.late_seconds * rate
    frame_bytes = max(pace.frame_bytes, FRAME_PER_DRAIN * len(WAIT) * pace.drain_waits)
    return {
        "is_even": pace.is_even,
        "gap": math.ceil(pace.waits_per_sample / pace.gaps_per_sample * (1 << 16)),
        "drain_waits": pace.drain_waits,
        "report_waits": math.ceil((layout.report_bytes + 1) * RATE_MARGIN / len(WAIT)),
        "patience": LEAST_PATIENCE + math.ceil(late_bytes / len(WAIT)),
        "most_slack": pace.most_slack,
        "frame_samples": math.ceil(frame_bytes / (size + len(WAIT) * pace.waits_per_sample)),
    }
