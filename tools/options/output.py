"""The options of every verb that writes."""

import argparse
from pathlib import Path

from xnorforge.base.outputs import Recogniser, note_input, require_writable
from xnorforge.model.data import split_key


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace files that xnorforge did not write"
    )


def add_folder_options(parser: argparse.ArgumentParser, default: Path | None = None) -> None:
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        default=default,
        required=default is None,
        metavar="DIR",
        help=f"the folder to write{f' (default: {default})' if default else ''}",
    )
    add_force_option(parser)


def add_model_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="M.npz")
    add_force_option(parser)


def require_output(
    path: Path | None, args: argparse.Namespace, recognise: Recogniser | None = None
) -> None:
    """Refuse a bad place before any work, and so before the inputs are read."""
    for option in ("model", "weights", "data", "labels", "board"):
        if source := getattr(args, option, None):
            note_input(split_key(source)[0])
    if path is not None:
        require_writable(path, args.force, recognise)
