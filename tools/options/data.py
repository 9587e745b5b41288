"""The options that name a data set, and the report on the answers to it."""

import argparse
import csv
import io
import re
from pathlib import Path

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.base.outputs import write_outputs, writing
from xnorforge.model.data import Samples, read_samples
from xnorforge.model.data.fitting import fit_samples
from xnorforge.model.data.grading import confusion_matrix, confusion_text, grade
from xnorforge.model.network import Network
from xnorforge.model.reading import Array
from xnorforge.model.words import shown
from xnorforge.tools.options.output import add_force_option
from xnorforge.tools.verbs import Outcome

ANSWERS_SHOWN = 10
SIGNED_NUMBER = re.compile(r"[+-]\d*\.?\d+(e[+-]?\d+)?")


def add_data_options(parser: argparse.ArgumentParser, required: bool) -> None:
    group = parser.add_argument_group("data")
    group.add_argument(
        "--data",
        required=required,
        metavar="F",
        help="npy, npz, IDX, CSV, TSV, a workbook, an image, or a folder of images",
    )
    group.add_argument(
        "--labels", metavar="F", help="one label for each sample, or a list of files and labels"
    )
    group.add_argument(
        "--label-column",
        metavar="C",
        help="the column of --data that holds the labels: a name, an index from 0, first or last",
    )
    add_table_options(group)


def add_table_options(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--drop-column",
        action="append",
        default=[],
        metavar="C",
        help="leave out a column, such as an id or a date; may be repeated",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a table has a header, if that cannot be told",
    )


def add_out_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="P.npy", help="write the answers; as text if P ends in .csv"
    )
    add_force_option(parser)


def read_data(args: argparse.Namespace) -> Samples:
    """The data as its files hold it. It is read once, however many steps ask for it."""
    if not hasattr(args, "samples_read"):
        args.samples_read = read_samples(
            args.data, args.labels, args.label_column, args.header, args.drop_column
        )
    samples: Samples = args.samples_read
    return samples


def load_samples(args: argparse.Namespace, network: Network) -> Samples:
    """The data checked against the network, with labels in the form of its answers."""
    samples = read_data(args)
    try:
        return fit_samples(samples, network)
    except InputError as error:
        raise InputError(f"{args.data}: {error}") from error


def report_answers(
    args: argparse.Namespace, network: Network, samples: Samples, answers: Array
) -> Outcome:
    """Score the answers against the labels, if there are any, and write `--out`."""
    count = len(answers)
    facts: dict[str, object] = {"samples": count, "correct": None}
    lines = [f"{count} sample{'s' * (count != 1)}"]
    if samples.labels is not None:
        marks = grade(answers, samples.labels)
        facts |= marks
        if "correct" in marks:
            lines[0] += f", {marks['correct']} correct ({marks['correct'] / count:.2%})"
        else:
            lines[0] += f", RMS error {marks['rmse']:.6g}, largest error {marks['max_error']:.6g}"
        if (matrix := confusion_matrix(network, answers, samples.labels)) is not None:
            facts["confusion"] = matrix.tolist()
            lines.append(confusion_text(matrix, network.class_names))
    if network.class_names:
        facts["class_names"] = network.class_names
    if args.out:
        holds = _write_answers(args.out, args.force, network, samples, answers)
        facts |= {"out": str(args.out), "out_holds": holds}
        lines.append(f"wrote {args.out}: {holds}")
        if holds == "class indices" and network.class_names:
            labels = shown(*network.class_names)
            lines[-1] += f" from 0, which stand for {labels}; a .csv file holds the labels"
    elif samples.labels is None:
        first = _rows(network, samples, answers[:ANSWERS_SHOWN])
        lines += [" ".join(map(str, row)) for row in first]
        if count > ANSWERS_SHOWN:
            lines.append("... (--out writes them all)")
    return Outcome(facts, "\n".join(lines))


def _write_answers(
    path: Path, force: bool, network: Network, samples: Samples, answers: Array
) -> str:
    """Gives what the file holds."""
    are_classes = answers.dtype.kind != "f" and (answers.ndim == 1 or bool(network.class_names))
    others = "values" if answers.dtype.kind == "f" else "bits"
    if path.suffix.lower() != ".csv":
        with writing(path, force) as file:
            np.save(file, answers)
        return "class indices" if are_classes else others
    text = io.StringIO()
    rows = _rows(network, samples, answers)
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    write_outputs({path: text.getvalue()}, force)
    return "labels" if are_classes else others


def _rows(network: Network, samples: Samples, answers: Array) -> list[list[object]]:
    """For each sample its file, if it has one, and its answer, by name if classes have names."""
    if network.class_names and answers.dtype.kind != "f":
        answers = network.labels[answers]
    rows = answers.reshape(len(answers), -1).tolist()
    return [[*samples.files[index : index + 1], *row] for index, row in enumerate(rows)]


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula and not SIGNED_NUMBER.fullmatch(str(cell)) else cell
