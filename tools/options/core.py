"""The options that shape the AXI4-Stream core, for `generate` and `verify` alike."""

import argparse

from xnorforge.compiler.design import compile_network
from xnorforge.compiler.export.axi import DEFAULT_NAME, AxiCore
from xnorforge.compiler.planning.planner import choose_plan
from xnorforge.tools.options.data import add_data_options
from xnorforge.tools.options.model import add_model_options, load_network
from xnorforge.tools.options.target import add_target_options, make_target, read_aims


def add_core_options(parser: argparse.ArgumentParser) -> None:
    """All that `load_core` reads."""
    add_model_options(parser)
    add_target_options(parser)
    group = parser.add_argument_group("AXI4-Stream core")
    group.add_argument(
        "--name", default=DEFAULT_NAME, help="of the module and its files (default: %(default)s)"
    )
    group.add_argument(
        "--width",
        type=int,
        metavar="BITS",
        help="of both streams, a multiple of 8 (default: the design's own, which is the fastest)",
    )
    add_data_options(parser, required=False)


def load_core(args: argparse.Namespace, stock: bool = True) -> AxiCore:
    """The core for the model, target and core options. See `Target` for `stock`."""
    target = make_target(args.board, **read_aims(args), stock=stock, width=args.width)
    network = load_network(args)
    return AxiCore(compile_network(network, choose_plan(network, target)), args.name, args.width)
