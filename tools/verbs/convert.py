"""Write a model as a native file."""

import argparse

from xnorforge.model import native
from xnorforge.tools.options.data import add_data_options, load_samples
from xnorforge.tools.options.model import add_model_options, load_network, with_agreement
from xnorforge.tools.options.output import add_model_file_options, require_output
from xnorforge.tools.verbs import Outcome


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_data_options(parser, required=False)
    add_model_file_options(parser)


def run(args: argparse.Namespace) -> Outcome:
    require_output(args.out, args, native.is_model_file)
    network = load_network(args)
    data = load_samples(args, network).data if args.data else None
    facts: dict[str, object] = {
        "out": str(args.out),
        "widths": network.widths,
        "shape": network.shape,
        "synapses": network.synapses,
        "fingerprint": native.fingerprint(network).hex(),
    }
    text = f"wrote {args.out}: {network.shape}, {network.synapses:,} synapses"
    outcome = with_agreement(Outcome(facts, text), args, data)
    native.save(network, args.out, force=args.force)
    return outcome
