"""`xnorforge construct`: the exact network for a truth table."""

import argparse

from xnorforge.base.errors import InputError
from xnorforge.model import native
from xnorforge.model.columns import to_features
from xnorforge.model.constructions import from_table, weight_bits
from xnorforge.model.data import read_samples
from xnorforge.model.data_table import DataTable
from xnorforge.model.network import ValueHead
from xnorforge.tools.options.data import add_table_options
from xnorforge.tools.options.output import add_model_file_options, require_output
from xnorforge.tools.verbs import Outcome


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--table",
        dest="data",
        required=True,
        metavar="F.csv",
        help="a row for each combination of binary inputs, with the value in the last column",
    )
    parser.add_argument(
        "--values", type=int, default=1, metavar="N", help="the last N columns are all values"
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="T",
        help="the largest error (default: 0 for whole numbers, else a millionth of their range)",
    )
    add_table_options(parser)
    add_model_file_options(parser)


def run(args: argparse.Namespace) -> Outcome:
    require_output(args.out, args, native.is_model_file)
    table = read_samples(args.data, header=args.header, drop_column=args.drop_column).data
    if table.ndim != 2 or not 0 < args.values < table.shape[1]:
        raise InputError(
            f"{args.data} has shape {table.shape}; it needs columns of inputs, "
            f"then {args.values} of values, and at least one of each"
        )
    numbers = to_features(table, ())
    inputs, values = numbers[:, : -args.values], numbers[:, -args.values :]
    if isinstance(table, DataTable):
        inputs = DataTable.of(inputs, table.columns[: -args.values])
    built = from_table(inputs, values, args.tolerance)
    network, bound = built.network, built.error_bound
    native.save(network, args.out, force=args.force)
    assert isinstance(network.head, ValueHead)
    bits = weight_bits(network.head)
    facts: dict[str, object] = {
        "model": str(args.out),
        "widths": network.widths,
        "weight_bits": bits,
        "error_bound": bound,
    }
    accuracy = f"within {bound:.3g} of the table" if bound else "equal to the table"
    return Outcome(
        facts, f"{bits}-bit output weights, {accuracy}\nwrote {args.out} ({network.shape})"
    )
