"""The options that name a model and say how to read it."""

import argparse
import re
from pathlib import Path

from xnorforge.base.errors import InputError
from xnorforge.model.folding.check import Agreement
from xnorforge.model.importers import import_model
from xnorforge.model.importers.imported import Imported
from xnorforge.model.importers.options import ImportOptions, fraction
from xnorforge.model.network import Network
from xnorforge.model.reading import Array
from xnorforge.tools.options.data import read_data
from xnorforge.tools.verbs import Outcome


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="an ONNX, Keras or npz file")
    group = add_scale_options(parser)
    group.add_argument(
        "--input-range",
        metavar="LOW,HIGH",
        help="the data's range, if the first layer takes real numbers (default: that of --data)",
    )
    group.add_argument(
        "--input-bits",
        type=int,
        metavar="N",
        help="bits for such inputs, 1 to 16 (default: what integers need, or 16)",
    )
    group.add_argument(
        "--sign-of-zero", type=int, choices=(1, -1), help="what a Sign gives for exactly 0"
    )
    group.add_argument(
        "--exact-ties",
        action="store_true",
        help="where rounding error decides a hidden neuron's output, use exact sums instead",
    )
    heads = group.add_mutually_exclusive_group()
    heads.add_argument(
        "--head", choices=("class", "bits"), help="the kind of answer (default: the model's own)"
    )
    heads.add_argument(
        "--scores",
        dest="head",
        action="store_const",
        const="scores",
        help="answer with the last layer's scores",
    )
    group.add_argument(
        "--head-bits",
        type=int,
        metavar="N",
        help="round the last layer's weights to N bits, 2 to 24 (default: quantised weights stay "
        "exact, and floats get the fewest bits that change no answer)",
    )
    group.add_argument(
        "--groups",
        type=int,
        metavar="N",
        help="for plain arrays: each of N classes counts the ones in its part of the last layer",
    )
    group.add_argument(
        "--class-names", metavar="A,B,...", help="the classes' names, in the model's order"
    )
    group.add_argument("--weights", type=Path, metavar="F", help="the weights of a Keras JSON file")


def add_scale_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """For a verb that gets its network elsewhere, this goes with `with_scale`."""
    # argparse would take values such as -1/2 and -4,4 for options.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    group = parser.add_argument_group("model")
    group.add_argument(
        "--input-scale", metavar="S", help="the model sees data * S + O; S may be written 1/255"
    )
    group.add_argument("--input-offset", metavar="O", help="see --input-scale")
    group.add_argument(
        "--any-range",
        action="store_true",
        help="take data that lies outside the range that the model was made for",
    )
    return group


def with_scale(args: argparse.Namespace, network: Network) -> Network:
    options = ImportOptions(args.input_scale, args.input_offset, any_range=args.any_range)
    return options.applied(network)


def load_network(args: argparse.Namespace) -> Network:
    return _imported(args).network


def check_source(args: argparse.Namespace, data: Array | None = None) -> Outcome | None:
    """The link from the source to the golden model, on `data` or else on random inputs.

    None for a native file, which has no source.
    """
    agreement = _imported(args).compare(data)
    if agreement is None:
        return None
    samples, agreeing = agreement.samples, agreement.agreeing
    text = f"source to golden model: {agreeing} of {samples} answers agree"
    if data is None:
        text += " on random inputs"
    if agreement.fault:
        text += f"; {agreement.mismatches} mismatches: {agreement.fault}"
    elif rounded := _roundings(agreement):
        text += f" ({agreeing / samples:.2%}) with {rounded}"
    elif agreement.tie:
        text += f"; the rest are ties that rounding decides in the source: {agreement.tie}"
        text += "" if args.exact_ties else " (--exact-ties accepts them)"
    elif agreeing < samples:
        text += "; the rest follow --sign-of-zero"
    if agreement.class_ties:
        text += f"; {agreement.class_ties} are ties between classes, settled by index, not rounding"
    facts: dict[str, object] = {
        "source_samples": samples,
        "source_agreeing": agreeing,
        "source_agreement": agreeing / samples,
        "source_class_ties": agreement.class_ties,
        "source_mismatches": agreement.mismatches,
        "source_fault": agreement.fault,
        "head_bits": agreement.head_bits,
    }
    settled = args.exact_ties or agreement.tie is None
    return Outcome(facts, text, passed=agreement.fault is None and settled)


def with_agreement(outcome: Outcome, args: argparse.Namespace, data: Array | None) -> Outcome:
    """Add the link to the source, if rounding can change an answer: ours, or the source's."""
    folded = _imported(args).folded
    if folded is None:
        return outcome
    in_doubt = folded.head_bits or (data is not None and (folded.rounder or folded.body.ties))
    link = check_source(args, data) if in_doubt else None
    if link is None:
        return outcome
    passed = link.facts["source_fault"] is None
    return Outcome(outcome.facts | link.facts, f"{outcome.text}\n{link.text}", passed)


def _roundings(agreement: Agreement) -> str:
    inputs = ["the float inputs quantised"] * agreement.quantised
    head = [f"the last layer rounded to {agreement.head_bits} bits"] * bool(agreement.head_bits)
    return " and ".join(inputs + head)


def _imported(args: argparse.Namespace) -> Imported:
    """The model is read once, however many steps ask for it."""
    if not hasattr(args, "imported"):
        names = args.class_names.split(",") if args.class_names else []
        args.imported = import_model(
            args.model,
            input_scale=None if args.input_scale is None else fraction(args.input_scale),
            input_offset=None if args.input_offset is None else fraction(args.input_offset),
            input_range=args.input_range and _range(args.input_range),
            input_bits=args.input_bits,
            data=read_data(args).data if getattr(args, "data", None) else None,
            sign_of_zero=args.sign_of_zero,
            exact_ties=args.exact_ties,
            head=args.head,
            head_bits=args.head_bits,
            groups=args.groups,
            class_names=[name.strip() for name in names],
            weights=args.weights,
            any_range=args.any_range,
        )
    imported: Imported = args.imported
    return imported


def _range(text: str) -> tuple[float, float]:
    ends = text.split(",")
    if len(ends) != 2:
        raise InputError(f"--input-range takes LOW,HIGH, such as -4,4, not {text!r}")
    return float(fraction(ends[0])), float(fraction(ends[1]))
