import argparse
from pathlib import Path

from xnorforge.boards.host.flash import flash
from xnorforge.boards.manifest import read_build
from xnorforge.tools.verbs import Outcome

RESULTS = {
    "sram": "Loaded the SRAM of {}. The design runs until the power goes.",
    "flash": "Wrote the flash of {}. The design starts whenever the power comes.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that `build` wrote")
    parser.add_argument(
        "--write-flash",
        action="store_true",
        help="write the SPI flash of a board whose SRAM is loaded by default",
    )
    parser.add_argument("--cable", help="openFPGALoader's name for your JTAG cable")


def run(args: argparse.Namespace) -> Outcome:
    build = read_build(args.folder)
    done = flash(build, args.write_flash, args.cable)
    name = build.board.name
    return Outcome({"board": name, **done._asdict()}, RESULTS[done.memory].format(name))
