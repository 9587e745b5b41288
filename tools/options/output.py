"""The options of every verb that writes."""

import argparse
from pathlib import Path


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
