"""Run the golden model."""

import argparse

from xnorforge.model import golden
from xnorforge.tools.options.data import (
    add_data_options,
    add_out_option,
    load_samples,
    report_answers,
)
from xnorforge.tools.options.model import add_model_options, load_network, with_agreement
from xnorforge.tools.options.output import require_output
from xnorforge.tools.verbs import Outcome


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_data_options(parser, required=True)
    add_out_option(parser)


def run(args: argparse.Namespace) -> Outcome:
    require_output(args.out, args)
    network = load_network(args)
    samples = load_samples(args, network)
    outcome = report_answers(args, network, samples, golden.predict(network, samples.data))
    return with_agreement(outcome, args, samples.data)
