"""The options that shape the core, for `generate` and `verify` alike."""

import argparse
from typing import get_args

from xnorforge.base.errors import InputError
from xnorforge.compiler.buses import DEFAULT_BUS, Bus, behind_bus, make_core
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
    group = parser.add_argument_group("core")
    group.add_argument(
        "--name", default=DEFAULT_NAME, help="of the module and its files (default: %(default)s)"
    )
    group.add_argument(
        "--bus",
        choices=get_args(Bus),
        default=DEFAULT_BUS,
        help="AXI4-Stream ports, or Wishbone registers with an interrupt (default: %(default)s)",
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
    if not stock and args.bus != DEFAULT_BUS:
        raise InputError("--netlist simulates a board's core, which has no --bus")
    target = make_target(args.board, **read_aims(args), stock=stock, width=args.width)
    network = load_network(args)
    plan = choose_plan(network, behind_bus(target, network, args.bus))
    return make_core(compile_network(network, plan), args.name, args.width, args.bus)
