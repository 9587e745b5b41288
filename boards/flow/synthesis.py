"""Synthesis: HDL in, a netlist of the family's cells out."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from xnorforge.base.cache import cached
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.toolchain import run_tool, versions
from xnorforge.compiler.device import Device

READERS = {".il": "read_rtlil", ".v": "read_verilog", ".sv": "read_verilog -sv"}
ANY_FLIP_FLOP = " ".join(
    f"-cell $_{kind}_ 01"
    for kind in (
        "DFF_?",
        "DFF_???",
        "DFFE_??",
        "DFFE_????",
        "SDFF_???",
        "SDFFE_????",
        "SDFFCE_????",
    )
)


@dataclass(frozen=True)
class Netlist:
    """Yosys's JSON, in the cache. The name of its folder identifies its contents."""

    path: Path


def synthesize(sources: Mapping[str, str], device: Device, top: str = "top") -> Netlist:
    """`sources` maps file names to RTLIL (.il), Verilog (.v, .sv) or data that those read.

    A register whose signal has the attribute `replica` is not merged with its copies. A memory
    with the attribute `no_rw_check` may return anything for a word as it is written.
    """
    family, script = FLOW_FAMILIES[device.family], _script(sources, device, top)

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            for file, text in {**sources, "synthesis.ys": script}.items():
                (scratch / file).write_text(text, "utf-8")
            run_tool("yosys", ["-q", "synthesis.ys"], scratch)
            netlist = json.loads((scratch / "netlist.json").read_bytes())
        if family.improve_synthesised:
            family.improve_synthesised(netlist["modules"][top])
        (folder / "netlist.json").write_text(json.dumps(netlist, separators=(",", ":")))

    key: list[str | bytes] = [
        versions(),
        script,
        *family.source(),
        *chain.from_iterable(sources.items()),
    ]
    return Netlist(cached("synthesis", key, make) / "netlist.json")


def _script(sources: Mapping[str, str], device: Device, top: str) -> str:
    family = FLOW_FAMILIES[device.family]
    command, elaborated = family.synthesis_command(device), family.step_after_elaboration
    files = map(Path, sources)
    return "\n".join(
        [
            *(f"{READERS[file.suffix]} {file}" for file in files if file.suffix in READERS),
            f"{command} -top {top} -run :{elaborated}",
            "proc",
            "setattr -set keep 1 a:replica %a %ci1:+[Q] t:$*dff* %i",
            # Yosys heeds the attribute only on the read ports that it infers from Verilog.
            "memory_collect",
            "setparam -set RD_COLLISION_X_MASK 1'b1 a:no_rw_check r:RD_PORTS=1 %i r:WR_PORTS=1 %i",
            f"{command} -top {top} -run {elaborated}:map_ffs",
            f"dfflegalize {ANY_FLIP_FLOP} {family.fewest_control_users}",
            # The last step would spend a long time on naming cells.
            f"{command} -top {top} -run map_ffs:check",
            "blackbox =A:whitebox",
            "setattr -unset keep_hierarchy",
            "flatten",
            "hierarchy -check -purge_lib",
            "write_json netlist.json",
        ]
    )
