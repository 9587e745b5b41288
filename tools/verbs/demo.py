"""`xnorforge demo`"""

import argparse
from pathlib import Path

from xnorforge.model import example
from xnorforge.model.golden import predict
from xnorforge.tools.options.output import add_folder_options
from xnorforge.tools.verbs import Outcome
from xnorforge.tools.verbs.build import outcome_of
from xnorforge.tools.verbs.verify import report
from xnorforge.tools.workflow import build, compile_model, generate, verify

BOARD = "icebreaker"


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_options(parser, default=Path("out"))


def run(args: argparse.Namespace) -> Outcome:
    network, (images, labels) = example.network(), example.samples()
    correct = int((predict(network, images) == labels).sum())
    design = compile_model(network, BOARD)
    written = generate(design, args.out, force=args.force)
    outcome = Outcome(
        {"correct": correct, "verilog": written["verilog"]},
        f"golden model: {correct} of {len(labels)} MNIST test images correct\n"
        f"wrote {written['verilog']}: {design.plan}",
    ).then(report(verify(design, images), "Verilog"))
    if not outcome.passed:
        return outcome
    return outcome.then(outcome_of(build(network, BOARD, args.out, seeds=1, force=args.force)))
