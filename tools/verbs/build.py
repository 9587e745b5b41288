import argparse

from xnorforge.boards.flow.options import MARGIN, PLACERS
from xnorforge.boards.manifest import Build
from xnorforge.tools.options.model import add_model_options, load_network
from xnorforge.tools.options.output import add_folder_options
from xnorforge.tools.options.target import add_target_options, read_aims
from xnorforge.tools.report import REPORT
from xnorforge.tools.verbs import Outcome
from xnorforge.tools.workflow import build

SUMMARY = """\
Built {bitstream} for {board}
clock    {clock_mhz:.2f} MHz, timing met (the design reaches {fmax_mhz:.2f} MHz, \
and the chip allows {ceiling_mhz:.0f})
core     {inferences_per_second:,.0f} inferences/s, {cycles_per_inference:,} cycles each
link     {link_inferences_per_second:,.0f} inferences/s at {baud:,} baud
uses     {luts:,} logic cells, {ffs:,} flip-flops, {brams} block RAMs
checked  {checked_answers:,} answers of the routed netlist, in simulation
report   {report}"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_target_options(parser, board_required=True)
    add_folder_options(parser)
    parser.add_argument(
        "--time-budget",
        type=float,
        metavar="SECONDS",
        help="when to stop seeking a faster clock (default: 540 or more, by the chip's size)",
    )
    parser.add_argument(
        "--seeds", type=int, metavar="N", help="placements to try (default: more while they pay)"
    )
    parser.add_argument(
        "--placer",
        choices=PLACERS,
        default="own",
        help="whose placer to use (default: our own, and nextpnr's if that jams)",
    )
    parser.add_argument(
        "--margin",
        default=MARGIN,
        metavar="PERCENT",
        help=f"how far the clock stays below its limit (default: {100 * MARGIN:g})",
    )
    parser.add_argument(
        "--baud",
        type=int,
        metavar="N",
        help="the link's rate (default: the fastest for the board, its clock and this host)",
    )


def run(args: argparse.Namespace) -> Outcome:
    made = build(
        load_network(args),
        args.board,
        args.out,
        **read_aims(args),
        time_budget=args.time_budget,
        seeds=args.seeds,
        margin=args.margin,
        baud=args.baud,
        placer=args.placer,
        force=args.force,
    )
    return outcome_of(made)


def outcome_of(made: Build) -> Outcome:
    facts = {"bitstream": str(made.bitstream), "report": str(made.folder / REPORT), **made.facts}
    return Outcome(facts, SUMMARY.format_map(facts))
