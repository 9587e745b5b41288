"""`xnorforge generate`"""

import argparse

from xnorforge.compiler.export.files import write_core
from xnorforge.model.description import describe_raw_inputs
from xnorforge.tools.options.core import add_core_options, load_core
from xnorforge.tools.options.output import add_folder_options
from xnorforge.tools.verbs import Outcome

SUMMARY = """\
Wrote {verilog}, with a testbench, a FuseSoC core, ROM images, C and {report}
plan      {design.plan}
streams   {ports[beats]} x {ports[input_width]} bits in, \
{ports[output_beats]} x {ports[output_width]} bits out
clocks    {cycles_per_inference:,} an inference, {latency_cycles:,} of latency"""
FOR_WISHBONE = """\
bus       Wishbone, which takes at least {bus_cycles_per_inference:,} clocks for each inference"""
FOR_A_BOARD = """\
estimate  {board_cells:,} logic cells and {board_brams} block RAMs
Synthesise {board_verilog}: it is the same module in this chip's own cells, and smaller."""
FOR_ANY_CHIP = """\
estimate  {estimate[luts]:,} logic cells and {estimate[brams]} block RAMs \
in the {family}'s own cells, without the wrapper"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_core_options(parser)
    add_folder_options(parser)


def run(args: argparse.Namespace) -> Outcome:
    core = load_core(args)
    report = write_core(core, args.out, args.force)
    family = core.design.outline.device.family.upper()
    lines = [SUMMARY.format(design=core.design, **report)]
    if args.bus == "wishbone":
        lines.append(FOR_WISHBONE.format(**report))
    if raw := describe_raw_inputs(core.design.feed):
        lines.append("raw       " + "\n  ".join(raw))
    lines.append((FOR_A_BOARD if args.board else FOR_ANY_CHIP).format(**report, family=family))
    is_held_back = core.cycles_per_inference == core.shape.clocks > core.design.ports.beats
    if is_held_back and args.width and args.bus == "axis":
        lines.append("The streams set the rate. A larger --width, or none, may be faster.")
    return Outcome(report, "\n".join(lines))
