"""Run inference, or the self-test, on a board."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from xnorforge.base.errors import InputError
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.payloads import link_rate
from xnorforge.boards.manifest import Build, read_build
from xnorforge.model.data import Samples
from xnorforge.model.importers import load_model
from xnorforge.model.network import Network
from xnorforge.tools.connection import VIRTUAL, connect
from xnorforge.tools.options.data import (
    add_data_options,
    add_out_option,
    load_samples,
    read_data,
    report_answers,
)
from xnorforge.tools.options.model import add_scale_options, with_scale
from xnorforge.tools.options.output import require_output
from xnorforge.tools.verbs import Outcome


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that `build` wrote")
    parser.add_argument(
        "--port",
        metavar="P",
        help=f"a serial port, an SPI device, A.B.C.D[:PORT], or {VIRTUAL} to simulate the board "
        "(default: the serial port that the board is on, or the build's --ip)",
    )
    parser.add_argument(
        "--self-test",
        action="store_true",
        help="run the core at full rate on the chip, and check its answers and its speed",
    )
    add_scale_options(parser).add_argument(
        "--model", type=Path, metavar="NEW", help="other weights for a --reloadable build"
    )
    add_data_options(parser, required=False)
    add_out_option(parser)


def run(args: argparse.Namespace) -> Outcome:
    if not args.data and (args.labels or args.out or not args.self_test):
        raise InputError("give --data, or --self-test alone")
    build = read_build(args.folder)
    if args.model:
        network = new_network(args, build)
    else:
        network = with_scale(args, build.network)  # the same weights, perhaps for other data
        build = replace(build, deployment=replace(build.deployment, network=network))
    require_output(args.out, args)
    samples = load_samples(args, network) if args.data else None

    outcomes = []
    with connect(build, args.port) as board:
        if args.model:
            board.load(network)
        if args.self_test:
            outcomes.append(self_test(board, args.port == VIRTUAL))
        if samples is not None and all(outcome.passed for outcome in outcomes):
            outcomes.append(answer(board, samples, args))
    facts = {key: value for outcome in outcomes for key, value in outcome.facts.items()}
    return Outcome(
        facts | {"baud": build.baud, "faults": board.faults},
        "\n".join(outcome.text for outcome in outcomes),
        all(outcome.passed for outcome in outcomes),
    )


def new_network(args: argparse.Namespace, build: Build) -> Network:
    data = read_data(args).data if args.data else None
    scale = {"input_scale": args.input_scale, "input_offset": args.input_offset}
    network = load_model(args.model, data=data, any_range=args.any_range, **scale)
    build.deployment.reloaded(network)  # refuse it before a board is sought
    return network


def answer(board: Accelerator, samples: Samples, args: argparse.Namespace) -> Outcome:
    started = time.monotonic()
    with tqdm(total=len(samples.data), unit=" samples", leave=False, disable=None) as bar:
        answers = board.predict(samples.data, bar.update)
    seconds = time.monotonic() - started

    scored = report_answers(args, board.network, samples, answers)
    limit = link_rate(board.deployment.ports, board.line.bytes_per_second)
    where = "the virtual board" if args.port == VIRTUAL else board.line.name
    speed = f"{seconds:.2f} s on {where}; a real line carries {limit:,.0f} samples a second"
    facts = scored.facts | {"seconds": seconds, "link_inferences_per_second": limit}
    return Outcome(facts, f"{scored.text}\n{speed}")


def self_test(board: Accelerator, simulated: bool) -> Outcome:
    test = board.self_test()
    lines = [f"self-test {'passed' if test.passed else 'FAILED'}{' in simulation' * simulated}"]
    if test.checksum is None or test.inferences_per_second is None:
        lines.append(f"the core did not give {test.samples} answers in time")
    else:
        lines += [
            f"checksum of {test.samples} answers: {test.checksum:04x}, "
            f"golden model {test.expected_checksum:04x}",
            f"clocks for {test.timed_samples} answers: {test.cycles:,}, "
            f"predicted {test.expected_cycles:,}",
            f"{test.inferences_per_second:,.0f} inferences a second at {test.clock_hz / 1e6:g} MHz",
        ]
    facts = vars(test) | {
        "passed": test.passed,
        "inferences_per_second": test.inferences_per_second,
    }
    return Outcome({"self_test": facts}, "\n".join(lines), test.passed)
