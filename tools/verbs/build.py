import argparse

from xnorforge.boards.flow.options import MARGIN, PLACERS
from xnorforge.boards.manifest import Build
from xnorforge.boards.transports import DEFAULT_TRANSPORT, TRANSPORTS
from xnorforge.boards.transports.spi import PINS_FORM
from xnorforge.model.description import describe_raw_inputs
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
link     {link_inferences_per_second:,.0f} inferences/s, by {link_description}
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
        help="seek a faster clock with more seeds, for up to this long",
    )
    parser.add_argument(
        "--seeds",
        type=int,
        metavar="N",
        help="placements to try (default: 2, or with --time-budget more while they pay)",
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
    link = parser.add_argument_group("link")
    link.add_argument(
        "--link",
        choices=TRANSPORTS,
        default=DEFAULT_TRANSPORT.name,
        help="how a host reaches the board (default: %(default)s)",
    )
    link.add_argument("--ip", metavar="A.B.C.D", help="the board's address, for Ethernet")
    link.add_argument(
        "--spi-pins", metavar="PINS", help=f"as {PINS_FORM} (default: the board's usual ones)"
    )
    link.add_argument(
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
        link=args.link,
        ip=args.ip,
        spi_pins=args.spi_pins,
        force=args.force,
    )
    return outcome_of(made)


def outcome_of(made: Build) -> Outcome:
    facts = {"bitstream": str(made.bitstream), "report": str(made.folder / REPORT), **made.facts}
    facts["c_sources"] = list(map(str, made.c_sources))
    lines = [SUMMARY.format_map(facts)]
    if raw := describe_raw_inputs(made.deployment.feed):
        lines.append("raw      " + "\n  ".join(raw))
    return Outcome(facts, "\n".join(lines))
