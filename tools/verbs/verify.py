"""`xnorforge verify`"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

from xnorforge.base.errors import XnorforgeError
from xnorforge.sim.junit import is_results_file, write_junit
from xnorforge.sim.verify import Verification
from xnorforge.tools.options.core import add_core_options, load_core
from xnorforge.tools.options.data import load_samples
from xnorforge.tools.options.model import check_source
from xnorforge.tools.options.output import add_force_option, require_output
from xnorforge.tools.verbs import Outcome
from xnorforge.tools.workflow import verify


def configure(parser: argparse.ArgumentParser) -> None:
    add_core_options(parser)
    parser.add_argument(
        "--netlist", action="store_true", help="simulate what synthesis makes for the board's chip"
    )
    parser.add_argument(
        "--junit", type=Path, metavar="F.xml", help="write the results as JUnit XML"
    )
    parser.add_argument(
        "--waveform",
        type=Path,
        metavar="F.vcd",
        help="write a waveform, which starts with the first wrong sample if there is one",
    )
    add_force_option(parser)


def run(args: argparse.Namespace) -> Outcome:
    require_output(args.junit, args, is_results_file)
    require_output(args.waveform, args)
    # A run that is killed must not leave an earlier run's results.
    _record(args, {"run": ["verify did not finish"]})
    try:
        outcome, checks = _verify(args)
    except XnorforgeError as error:
        _record(args, {"run": [str(error)]})
        raise
    _record(args, checks)
    return replace(outcome, text=f"{outcome.text}\n{'PASS' if outcome.passed else 'FAIL'}")


def _verify(args: argparse.Namespace) -> tuple[Outcome, dict[str, list[str]]]:
    core = load_core(args, stock=not args.netlist)
    data = load_samples(args, core.design.network).data if args.data else None
    source = check_source(args, data)
    result = verify(
        core.design,
        data,
        name=core.name,
        width=core.width,
        bus=args.bus,
        netlist=args.netlist,
        waveform=args.waveform,
        force=args.force,
    )
    hardware = report(result, "netlist" if args.netlist else "Verilog")
    if source is None:
        return hardware, result.checks
    return source.then(hardware), {"source": [] if source.passed else [source.text]} | result.checks


def _record(args: argparse.Namespace, checks: dict[str, list[str]]) -> None:
    if args.junit:
        write_junit(args.junit, args.model.name, checks, force=args.force)


def report(result: Verification, form: str) -> Outcome:
    lines = [
        f"golden model to {form}: {result.samples} samples, {result.mismatches} mismatches",
        f"simulated: {result.cycles_per_inference} clocks an inference, "
        f"{result.latency_cycles} clocks of latency",
        *(f"FAILED: {fault}" for fault in result.faults),
    ]
    return Outcome(asdict(result) | {"faults": result.faults}, "\n".join(lines), result.passed)
