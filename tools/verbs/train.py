"""`xnorforge train`: from labelled data to a model file."""

import argparse
import dataclasses
import logging
from pathlib import Path

from xnorforge.base.errors import InputError
from xnorforge.model import native
from xnorforge.model.constructions import weight_bits
from xnorforge.model.network import ValueHead
from xnorforge.model.training import Settings, Trained
from xnorforge.model.training.settings import ENCODINGS, TASKS
from xnorforge.tools.options.data import add_data_options, read_data
from xnorforge.tools.options.output import add_model_file_options, require_output
from xnorforge.tools.training import train
from xnorforge.tools.verbs import Outcome

log = logging.getLogger(__name__)


def widths(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(","))


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser, required=True)
    add_model_file_options(parser)
    add = parser.add_argument_group("training").add_argument
    add("--hidden", type=widths, metavar="N,N,...", help="layer widths (dense default: 64,64,64)")
    add("--weight-bits", type=int, metavar="N", help="1 to 4; 2 is ternary (default: 1)")
    add("--activation-bits", type=int, metavar="N", help="1 to 4; 2 is four levels (default: 1)")
    add("--task", choices=TASKS, help="default: told from the labels")
    add("--encoding", choices=ENCODINGS, help="of the features (default: told from the data)")
    add("--bits", type=int, metavar="N", help="cuts or integer bits for each feature")
    add(
        "--epochs",
        type=int,
        metavar="N",
        help="default: 200, or 50 if sparse, within limits on the steps",
    )
    add(
        "--learning-rate",
        type=float,
        metavar="R",
        help="at the start (default: 0.02, or 0.1 if sparse)",
    )
    add("--shift", type=int, metavar="PIXELS", help="move images at random (default: 1)")
    add("--validation", type=float, metavar="SHARE", help="held out (default: %(default)s)")
    add("--tolerance", type=float, metavar="T", help="the most that fixed point may move a value")
    add("--seed", type=int, metavar="N", help="default: %(default)s")
    add = parser.add_argument_group("sparse networks, which take a sample every clock").add_argument
    add("--sparse", action="store_true", help="make each neuron a table of four inputs")
    add("--board", help="fit this board: a name from `xnorforge boards`, or your own .toml file")
    add("--max-cells", type=int, metavar="N", help="fit N logic cells")
    parser.set_defaults(**dataclasses.asdict(Settings()))


def run(args: argparse.Namespace) -> Outcome:
    settings = Settings(**{name: getattr(args, name) for name in dataclasses.asdict(Settings())})
    require_output(args.out, args, native.is_model_file)
    samples = read_data(args)
    if samples.labels is None:
        raise InputError(
            f"{args.data} has no labels; give --labels, or --label-column last for a table"
        )
    trained = train(
        samples.data,
        samples.labels,
        settings,
        lambda last: native.save(last.network, args.out, force=args.force),
    )
    # Ctrl-C may have cut the last save short.
    native.save(trained.network, args.out, force=args.force)
    outcome = _report(trained, args.out)
    if trained.interrupted:
        log.info("%s", outcome.text)
        raise KeyboardInterrupt
    return outcome


def _report(trained: Trained, path: Path) -> Outcome:
    network, held_out = trained.network, len(trained.held_out)
    facts: dict[str, object] = {
        "model": str(path),
        "widths": network.widths,
        "held_out": held_out,
        trained.metric: trained.score,
        "interval": trained.interval,
    }
    where = f"{held_out} held-out samples" if held_out else "the training samples"
    if trained.interval:
        form = "{:.4g} to {:.4g}" if trained.metric == "rmse" else "{:.1%} to {:.1%}"
        where += f" (95% confidence interval {form.format(*trained.interval)})"
    if isinstance(network.head, ValueHead):
        bits, bound = weight_bits(network.head), trained.error_bound
        text = f"RMS error {trained.score:.4g} on {where}"
        # The counts of a sparse network are not rounded.
        if bound is not None:
            facts |= {"weight_bits": bits, "error_bound": bound}
            text += (
                f"\n{bits}-bit output weights, whose rounding moves a value by at most {bound:.3g}"
            )
    else:
        text = f"{trained.score:.2%} correct on {where}"
    return Outcome(facts, f"{text}\nwrote {path} ({network.shape})")
