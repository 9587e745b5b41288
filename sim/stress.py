"""The core's handshakes under cocotb: gaps, stalls, a full queue, a reset and bad packets."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cocotb_tools import config
from find_libpython import find_libpython

from xnorforge.base.errors import ToolError
from xnorforge.base.outputs import writing
from xnorforge.base.programs import run
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.hw.axi.framer import LONG, SHORT
from xnorforge.model.golden import Codes
from xnorforge.model.network import Integers
from xnorforge.sim.simulator import Simulator

Beat = dict[str, int]
# Each kind of packet comes after each, and the core must be in step at the end.
VERDICTS = (0, SHORT, 0, LONG, SHORT, SHORT, LONG, LONG, 0, 0)
# With more clocks an inference than this, a design gets as few samples as reach each case.
SLOW_CYCLES, FEW_VERDICTS = 1 << 14, (SHORT, LONG, 0)


def stress(
    simulator: Simulator, inputs: Codes, first: int = 0, waveform: Path | None = None
) -> list[str]:
    """Stream sample `first`, then others of `inputs` in several rough ways. Gives the faults."""
    phases, random = _phases(simulator), np.random.default_rng(0)
    expected: list[Integers] = []
    for phase in phases.values():
        count = len(phase["verdicts"])
        chosen = inputs[random.integers(len(inputs), size=count) if expected else [first]]
        expected.append(simulator.design.evaluate(chosen))
        beats = _beats(simulator, chosen, phase["verdicts"], random)
        unsent = simulator.core.ports.beats // 2 if "cut" in phase else 0
        phase |= {"beats": beats[: len(beats) - unsent], "due": count * simulator.answer_beats}

    observed = _run_bench(simulator, list(phases.values()), waveform)
    faults: list[str] = observed["violations"][:1]
    for (when, phase), beats, wanted in zip(
        phases.items(), observed["received"], expected, strict=True
    ):
        if "cut" in phase:
            wanted = wanted[: len(beats) // simulator.answer_beats]
            beats = beats[: len(wanted) * simulator.answer_beats]
        if fault := _judge(simulator, beats, wanted, phase["verdicts"][: len(wanted)]):
            faults.append(f"{when}, {fault}")
    return faults


def _phases(simulator: Simulator) -> dict[str, dict[str, Any]]:
    core, design = simulator.core, simulator.design
    is_slow = design.cycles_per_inference > SLOW_CYCLES
    some = design.batch + 1 if is_slow else 2 * design.batch + 3
    room = core.shape.capacity if isinstance(core, AxiCore) else design.outline.capacity

    def phase(verdicts: Sequence[int], gaps: float, stalls: float) -> dict[str, Any]:
        return {"verdicts": verdicts, "gaps": gaps, "stalls": stalls}

    phases = {
        "with one sample": phase([0], 0, 0),
        "before a reset in mid-stream": phase([0] * some, 0.1, 0.5) | {"cut": True},
        "with the output blocked": phase([0] * (room + some), 0, 0.3) | {"block": True},
        "with gaps in the input": phase([0] * some, 0.7, 0),
        "with gaps and stalls": phase([0] * some, 0.2, 0.8),
    }
    if isinstance(core, AxiCore):
        phases["with packets of the wrong length"] = phase(
            FEW_VERDICTS if is_slow else VERDICTS, 0.2, 0.5
        )
    return phases


def _beats(
    simulator: Simulator, inputs: Codes, verdicts: Sequence[int], random: np.random.Generator
) -> list[Beat]:
    """Each sample as a packet that earns its verdict."""
    core, beats = simulator.core, []
    for sample, verdict in zip(core.ports.pack(inputs), verdicts, strict=True):
        if not isinstance(core, AxiCore):
            beats += [{"i_data": int.from_bytes(beat, "little")} for beat in sample]
            continue
        size = sample.shape[1]
        least = sample.size - size + core.shape.last_bytes
        shortest, longest = {
            0: (least, sample.size),
            SHORT: (0, least - 1),
            LONG: (sample.size + 1, 3 * sample.size),
        }[verdict]
        packet = (sample.tobytes() * 3)[: random.integers(shortest, longest + 1)]
        for start in range(0, max(1, len(packet)), size):
            part, last = packet[start : start + size], start + size >= len(packet)
            data = int.from_bytes(part, "little")
            beats.append({"i_data": data, "i_keep": (1 << len(part)) - 1, "i_last": last})
    return beats


def _judge(
    simulator: Simulator, beats: list[Beat], wanted: Integers, verdicts: Sequence[int]
) -> str | None:
    each, size = simulator.answer_beats, simulator.answer_beat_bytes
    if len(beats) != len(wanted) * each:
        return f"{len(wanted)} samples gave {len(beats) / each:g} answers"
    raw = b"".join(beat["o_data"].to_bytes(size, "little") for beat in beats)
    answers = simulator.core.ports.unpack(np.frombuffer(raw, np.uint8).reshape(-1, each * size))
    # A long packet begins with its whole sample, but a short one's answer means nothing.
    if wrong := int(((answers != wanted).any(axis=1) & np.not_equal(verdicts, SHORT)).sum()):
        return f"{wrong} of {len(wanted)} answers were wrong"
    if isinstance(simulator.core, AxiCore):
        marks = [(verdict, n == each - 1) for verdict in verdicts for n in range(each)]
        if [(beat["o_user"], beat["o_last"]) for beat in beats] != marks:
            return "TUSER or TLAST was wrong"
    return None


def _run_bench(simulator: Simulator, phases: list[dict[str, Any]], waveform: Path | None) -> Any:
    image = simulator.design.image or b""
    names = simulator.pins.names
    stimulus = {
        "seed": 0,
        "pins": {role: name for role, name in names.items() if image or "load" not in role},
        "resetting": simulator.pins.resetting,
        "patience": simulator.patience,
        "image": image.hex(),
        "phases": phases,
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "stimulus.json").write_text(json.dumps(stimulus))
        environment = cocotb_environment(simulator, "xnorforge.sim.bench")
        log = run([simulator.program, *(["--trace"] if waveform else [])], folder, environment)
        # cocotb exits with 0 even when its test fails or never starts.
        if not (folder / "observed.json").exists():
            raise ToolError(f"the cocotb bench did not finish:\n{log[-2000:]}")
        if waveform:
            # `verify` has asked whether this file may be replaced.
            with (folder / "dump.vcd").open("rb") as dump, writing(waveform, force=True) as file:
                shutil.copyfileobj(dump, file)
        return json.loads((folder / "observed.json").read_text())


def cocotb_environment(simulator: Simulator, module: str) -> dict[str, str]:
    """The environment in which the simulator's program runs the cocotb tests of `module`."""
    libpython = find_libpython()
    if libpython is None:
        raise ToolError(
            "cocotb needs Python's shared library, and this Python has none. "
            "On Debian and Ubuntu, install libpython3-dev."
        )
    return {k: v for k, v in os.environ.items() if not k.startswith("COCOTB_")} | {
        "GPI_USERS": f"{libpython};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "COCOTB_TOPLEVEL": simulator.top,
        "COCOTB_TEST_MODULES": module,
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
    }
