"""Millions of inferences through random AXI4-Stream cores, under random gaps and stalls."""

import logging
import math
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

from bench.bank import compile_bank
from bench.designs import random_codes
from bench.images import random_scanner_design
from bench.plans import FORMS, random_design
from bench.raw_inputs import raw_widths, with_raw_inputs
from xnorforge.base.errors import CheckError
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.model.golden import Codes
from xnorforge.sim.bulk import run_samples
from xnorforge.sim.simulator import Simulator
from xnorforge.sim.verify import BATCHES_TO_TIME, check_timing, compare

DESIGNS, SCANNERS, SPARSE, COPIED = 200, 100, 100, 40
# One design in this many has a twin with raw inputs.
RAW_EVERY = 4
CORES_IN_A_BANK = 10
INFERENCES = 10_000_000
WIDTHS = (None, None, 8, 8, 8, 16, 24, 32)
WAITS = (0.02, 0.1, 0.3, 0.6)

log = logging.getLogger(__name__)


def soak_rows() -> Iterator[dict[str, Any]]:
    """A row for each form. Slow designs get fewer samples, so that all take about as long."""
    draw = random.Random(0)
    cores = [
        AxiCore(random_design(seed, small=True), width=draw.choice(WIDTHS))
        for seed in range(DESIGNS)
    ]
    cores += [AxiCore(random_scanner_design(seed)) for seed in range(SCANNERS)]
    cores += [
        AxiCore(random_design(seed, small=seed % 3 > 0, sparse=True), width=draw.choice(WIDTHS))
        for seed in range(SPARSE)
    ]
    cores += [
        AxiCore(random_design(seed, small=True, copies=2 + seed % 3), width=draw.choice(WIDTHS))
        for seed in range(COPIED)
    ]
    forms = [FORMS[seed % len(FORMS)] for seed in range(DESIGNS)]
    forms += ["scanner"] * SCANNERS + ["sparse"] * SPARSE + ["copies"] * COPIED
    chosen = draw.sample(range(len(cores) - COPIED), (len(cores) - COPIED) // RAW_EVERY)
    twins = [with_raw_inputs(cores[seed].design, seed) for seed in chosen]
    cores += [AxiCore(twin, width=draw.choice(raw_widths(twin))) for twin in twins]
    forms += ["raw inputs"] * len(twins)
    shares = [1 / (core.cycles_per_inference + 3) for core in cores]
    totals: dict[str, Counter[str]] = {}
    for first in range(0, len(cores), CORES_IN_A_BANK):
        bank = compile_bank(cores[first : first + CORES_IN_A_BANK])
        for seed, (simulator, image) in enumerate(bank, first):
            samples = math.ceil(INFERENCES * shares[seed] / sum(shares))
            total = totals.setdefault(forms[seed], Counter())
            total.update(soak(simulator, image, samples, seed))
            total["with a width converter"] += cores[seed].shape.converts
    for form, total in totals.items():
        yield {"form": form, **total}
    if any(total["mismatches"] or total["timing faults"] for total in totals.values()):
        raise CheckError("the soak found faults")


def soak(simulator: Simulator, image: bytes, samples: int, seed: int) -> dict[str, int]:
    design = simulator.design

    def drawn(count: int) -> Codes:
        return design.feed.examples(random_codes(design.network, count, seed))

    at_full_rate = drawn(BATCHES_TO_TIME * design.batch + 2 * design.outline.settling)
    *_, late = check_timing(simulator.core, run_samples(simulator, at_full_rate, image=image))

    inputs = drawn(samples)
    gaps, stalls = random.Random(seed).choices(WAITS, k=2)
    run = run_samples(simulator, inputs, gaps, stalls, image)
    mismatches, _, wrong = compare(run.answers[:samples], design.evaluate(inputs))
    mismatches += len(run.answers[samples:])
    if mismatches or late:
        log.warning("design %d: %d mismatches; %s", seed, mismatches, wrong + late)
    return {
        "designs": 1,
        "inferences": samples,
        "mismatches": mismatches,
        "timing faults": len(late),
    }
