"""What `generate` writes: the Verilog, a testbench, a FuseSoC core, ROM images, C and a report."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.c.cores import core_sources
from xnorforge.compiler.export.core_folder import REPORT, CoreFolder
from xnorforge.compiler.export.stock_cost import stock_estimate
from xnorforge.compiler.export.templates import render
from xnorforge.compiler.export.vectors import TESTBENCH, testbench_vectors
from xnorforge.compiler.export.verilog import to_verilog
from xnorforge.compiler.families import ANY_DEVICE, FAMILIES
from xnorforge.model.description import describe_raw_inputs
from xnorforge.model.native import fingerprint
from xnorforge.model.network import Network, ValueHead

log = logging.getLogger(__name__)


def describe(core: AxiCore) -> dict[str, Any]:
    design, ports, shape = core.design, core.ports, core.shape
    streams = {
        "beats": ports.beats,
        "output_width": shape.gears_out.sink,
        "output_beats": shape.answer_beats,
    }
    return {
        "top": core.name,
        "model_sha256": fingerprint(design.network).hex(),
        "widths": design.network.widths,
        "shape": design.network.shape,
        "plan": design.plan.to_dict(),
        "ports": asdict(ports) | streams,
        "image_bytes": len(design.image or b""),
        "cycles_per_inference": core.cycles_per_inference,
        "latency_cycles": core.latency_cycles,
        "estimate": design.estimate._asdict(),
        "fifo_words": {"input": shape.words_before, "output": shape.answers_after},
        "bus": core.bus,
        **core.bus_facts,
    }


def core_verilog(core: AxiCore, family: str | None = None) -> str:
    """The core in portable logic or the cells of `family`, under a header on how to use it."""
    verilog = to_verilog(core.with_clock(core.component(family)), core.name)
    # Yosys knows the keywords of Verilog and SystemVerilog, and escapes them.
    if f"module {core.name}(" not in verilog:
        raise InputError(f"the name {core.name!r} is a Verilog keyword; choose another")
    more = {"family": family, "batch": core.design.batch, "warnings": _warnings(core, family)}
    pixels = {"image": core.design.network.image, "pixel_bytes": core.ports.word_width // 8}
    raw = describe_raw_inputs(core.design.feed)
    return render("header.v", describe(core), **more, **pixels, raw=raw) + verilog


def _warnings(core: AxiCore, family: str | None) -> list[str]:
    """The portable form may go to any family."""
    families = FAMILIES.values() if family is None else [FAMILIES[family]]
    warnings = (each.block_ram_warnings for each in families if core.design.outline.brams)
    return [each[family is None] for each in warnings if each]


def write_core(core: AxiCore, path: Path, force: bool = False) -> dict[str, Any]:
    """Write the files, and give the report with the whole paths of the Verilog and the C."""
    design, name, folder = core.design, core.name, CoreFolder(path, core.name, force)
    device, image_file = design.outline.device, folder.own("image.hex")
    family = None if device == ANY_DEVICE else device.family
    image = {} if design.image is None else {image_file: list(design.image)}
    roms = {
        folder.own(f"stage{stage}_{rom}.hex" if stage else f"{rom}.hex"): words
        for stage, its_roms in enumerate(design.roms)
        for rom, words in its_roms.items()
    } | image
    inputs, answers = testbench_vectors(core)
    vectors = {f"{name}_tb_inputs.hex": inputs, f"{name}_tb_answers.hex": answers} | image
    c_sources = core_sources(core)
    report: dict[str, Any] = describe(core) | {
        "verilog": f"{name}.v",
        "testbench": f"{name}_tb.v",
        "fusesoc": f"{name}.core",
        "encoding": folder.own("encoding.json"),
        "report": folder.own(REPORT),
        "roms": list(roms),
        "c_sources": list(c_sources),
    }
    forms: dict[str, str | None] = {"verilog": None}
    if family:
        report |= {"board_verilog": f"{name}_{family}.v", **_board_size(core)}
        forms["board_verilog"] = family
    samples = TESTBENCH.samples(design)
    more = {"samples": samples, "patience": core.patience, "image_file": image_file}
    encoding = _encoding(design.network) | design.feed.to_dict()
    files = {
        report["testbench"]: render(f"{core.bus}_testbench.v", report, **more),
        report["fusesoc"]: render("fusesoc.core", report, vectors=vectors, family=family),
        **{file: _hex(words) for file, words in (roms | vectors).items()},
        report["encoding"]: json.dumps(encoding, default=_plain) + "\n",
        **c_sources,
    }
    folder.require_writable([*files, *(report[key] for key in forms)])
    files |= {report[key]: core_verilog(core, form) for key, form in forms.items()}
    folder.write(files, report)
    paths: dict[str, Any] = {key: str(path / report[key]) for key in forms}
    return report | paths | {"c_sources": [str(path / file) for file in c_sources]}


def _board_size(core: AxiCore) -> dict[str, int]:
    device = core.design.outline.device
    cells, brams, _ = stock_estimate(core.design.outline, core.shape)
    cells += core.bus_cells
    if cells > device.luts or brams > device.brams:
        log.warning(
            f"With its wrapper the core takes about {cells:,} cells and {brams} block RAMs, more "
            f"than the {device.name} has. Give the same width and bus to compile_model, which then "
            "leaves room for the wrapper."
        )
    return {"board_cells": cells, "board_brams": brams}


def _hex(words: Sequence[int]) -> str:
    digits = max(1, -(-max(words).bit_length() // 4))
    return "".join(f"{word:0{digits}x}\n" for word in words)


def _encoding(network: Network) -> dict[str, object]:
    """What a host without xnorforge needs to make codes and to read answers."""
    head, scale = network.head, network.input_scale
    values = {"scales": head.scales, "offsets": head.offsets} if isinstance(head, ValueHead) else {}
    return {
        "input_scale": None if scale is None else float(scale),
        "input_offset": float(network.input_offset),
        "columns": [asdict(column) for column in network.columns],
        "image": network.image and network.image._asdict(),
        "channels_first": network.channels_first,
        "encoder": vars(network.encoder),
        "head": {"names": head.names, **values},
    }


def _plain(array: Any) -> object:
    """JSON has no infinity, so a cut that nothing passes becomes the largest float."""
    return np.nan_to_num(array).tolist()
