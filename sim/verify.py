"""Holding a design's Verilog against the golden model, and its timing against the plan."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.base.outputs import require_writable
from xnorforge.compiler.buses import DEFAULT_BUS, Bus, make_core
from xnorforge.compiler.design import Design
from xnorforge.compiler.export.axi import DEFAULT_NAME, AxiCore
from xnorforge.compiler.export.wishbone import WishboneCore
from xnorforge.compiler.families import ANY_DEVICE
from xnorforge.model.golden import Codes
from xnorforge.model.network import Integers
from xnorforge.sim.bulk import Run, run_samples
from xnorforge.sim.netlist import netlist_sources
from xnorforge.sim.registers import check_registers
from xnorforge.sim.simulator import Simulator
from xnorforge.sim.stimulus import IMAGES, make_codes
from xnorforge.sim.stress import stress

log = logging.getLogger(__name__)
# Batches that it takes to reach the full rate and hold it for a while.
BATCHES_TO_TIME = 40


@dataclass(frozen=True)
class Verification:
    """The timing is as simulated, or None if too few answers came.

    `checks` gives what is wrong with the "answers", the "timing", the "handshakes" and a
    Wishbone core's "registers".
    """

    samples: int
    mismatches: int
    cycles_per_inference: float | None
    latency_cycles: int | None
    checks: dict[str, list[str]]

    @property
    def faults(self) -> tuple[str, ...]:
        return tuple(fault for faults in self.checks.values() for fault in faults)

    @property
    def passed(self) -> bool:
        return not self.faults


def verify(
    design: Design,
    inputs: Codes | None = None,
    netlist: bool = False,
    name: str = DEFAULT_NAME,
    width: int | None = None,
    waveform: Path | None = None,
    force: bool = False,
    bus: Bus = DEFAULT_BUS,
) -> Verification:
    """Simulate the Verilog that `generate` writes, or what synthesis makes of the bare core."""
    if waveform is not None:
        require_writable(waveform, force)
    device, traced = design.outline.device, waveform is not None
    if not netlist:
        log.info("Compiling the simulator")
        core = make_core(design, name, width, bus)
        inputs = _examples(design) if inputs is None else inputs
        result = check(Simulator.of(AxiCore(design, name, core.width), traced), inputs, waveform)
        if not isinstance(core, WishboneCore):
            return result
        log.info("Simulating the registers, under the C driver")
        return replace(result, checks=result.checks | {"registers": check_registers(core, inputs)})
    if device == ANY_DEVICE:
        raise InputError("--netlist synthesises for a chip; give --board too")
    if (name, width, bus) != (DEFAULT_NAME, None, DEFAULT_BUS):
        raise InputError(
            "--netlist simulates a board's core, which has no --name or --width or --bus"
        )
    log.info("Synthesising for the %s", device.name)
    sources, top = netlist_sources(design, device)
    log.info("Compiling the simulator")
    return check(Simulator.compile(sources, top, design, traced), inputs, waveform)


def check(
    simulator: Simulator, inputs: Codes | None = None, waveform: Path | None = None
) -> Verification:
    """The waveform is that of the handshake check, which starts with the first wrong sample."""
    design = simulator.design
    if inputs is None:
        inputs = _examples(design)
    if not (samples := len(inputs)):
        raise InputError("the data holds no samples")
    log.info("Simulating %s samples", f"{samples:,}")
    # A few samples go round again, so that there are enough to time.
    enough = BATCHES_TO_TIME * design.batch + 2 * design.outline.settling
    sent = inputs if samples >= enough else inputs[np.arange(enough) % samples]
    run = run_samples(simulator, sent)
    mismatches, first, wrong = compare(run.answers[:samples], design.evaluate(inputs))
    if len(run.answers) != len(sent):
        wrong.append(f"{len(sent)} samples gave {len(run.answers)} answers")

    cycles, latency, late = check_timing(simulator.core, run)
    log.info("Simulating gaps, stalls and a reset")
    rough = stress(simulator, inputs, first, waveform)
    checks = {"answers": wrong, "timing": late, "handshakes": rough}
    return Verification(samples, mismatches, cycles, latency, checks)


def _examples(design: Design) -> Codes:
    return design.feed.examples(make_codes(design.network, images=IMAGES.samples(design)))


def compare(answers: Integers, expected: Integers) -> tuple[int, int, list[str]]:
    """The number of wrong or missing answers, the first wrong one or 0, and words for it."""
    differs = answers != expected[: len(answers)]
    mismatches = int(differs.any(axis=1).sum()) + len(expected) - len(answers)
    if not differs.any():
        return mismatches, 0, []
    sample, output = np.argwhere(differs)[0]
    fault = (
        f"first mismatch: sample {sample}, output {output} is {answers[sample, output]} in the "
        f"Verilog and {expected[sample, output]} in the golden model"
    )
    return mismatches, int(sample), [fault]


def check_timing(core: AxiCore | Design, run: Run) -> tuple[float | None, int | None, list[str]]:
    """The cycles and latency of a run at full rate, and how they differ from the prediction."""
    cycles, latency = _cycles(core, run), int(run.clocks[0]) if len(run.clocks) else None
    faults = []
    if cycles != core.cycles_per_inference:
        faults.append(f"an inference took {cycles} clocks, not {core.cycles_per_inference}")
    if latency != core.latency_cycles:
        faults.append(f"the latency was {latency} clocks, not {core.latency_cycles}")
    return cycles, latency, faults


def _cycles(core: AxiCore | Design, run: Run) -> float | None:
    """The slowest interval once the lone sample and the first, partial batches are past."""
    outline = (core.design if isinstance(core, AxiCore) else core).outline
    batch, steady = outline.batch, run.clocks[1 + outline.settling :]
    if isinstance(core, AxiCore) and core.shape.converts:
        # Behind a slow input, batches vary in size, and only the input is regular.
        input_clocks, own = core.shape.input_clocks, core.design.cycles_per_inference
        events = run.starts if own < input_clocks == core.cycles_per_inference else run.clocks
        steady = events[len(events) // 2 :]  # by when the FIFOs have settled
    if len(steady) <= batch:
        return None
    frame = int((steady[batch:] - steady[:-batch]).max())
    return frame // batch if frame % batch == 0 else frame / batch
