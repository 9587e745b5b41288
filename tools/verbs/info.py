"""`xnorforge info`"""

import argparse
from collections.abc import Mapping
from dataclasses import replace

from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog import BOARDS, find_board
from xnorforge.boards.catalog.board import Board
from xnorforge.boards.flow.clocking import fastest_clock
from xnorforge.boards.flow.options import MARGIN
from xnorforge.boards.host.payloads import link_rate
from xnorforge.boards.transports import DEFAULT_TRANSPORT, TRANSPORTS
from xnorforge.compiler.estimate import estimate
from xnorforge.compiler.outline import Outline
from xnorforge.compiler.planning.planner import choose_outline
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.ports import Ports
from xnorforge.model.levels import bit_width
from xnorforge.model.network import BitsHead, ClassHead, CutEncoder, Network
from xnorforge.tools.options.data import add_data_options
from xnorforge.tools.options.model import add_model_options, load_network, with_agreement
from xnorforge.tools.options.target import add_target_options, read_aims
from xnorforge.tools.verbs import Outcome

NAME_WIDTH = 21
LAYER_LINE = (
    "  {inputs:>7} to {neurons:<6} {weight_bits}-bit weights on {input_bits}-bit inputs, "
    "giving {gives}"
)
COLUMNS = {
    "cycles_per_inference": "clocks",
    "clock_mhz": "MHz",
    "inferences_per_second": "inferences/s",
    "link_inferences_per_second": "over the link",
    "luts": "core cells",
    "brams": "block RAMs",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add_target_options(parser)
    add_data_options(parser, required=False)


def run(args: argparse.Namespace) -> Outcome:
    target = Target(**read_aims(args))
    boards = list(BOARDS.values()) if args.board is None else [find_board(args.board)]
    network = load_network(args)
    facts: dict[str, object] = {
        "widths": network.widths,
        "synapses": network.synapses,
        "encoder": describe_encoder(network),
        "head": describe_head(network),
        "layers": (layers := describe_layers(network)),
    }
    lines = [
        f"layers   {'-'.join(map(str, network.widths))}, {network.synapses:,} synapses",
        *(LAYER_LINE.format(**layer) for layer in layers),
        f"encoder  {facts['encoder']}",
        f"head     {facts['head']}",
    ]
    model = with_agreement(Outcome(facts, "\n".join(lines)), args, None)
    lines = [
        model.text,
        "\nEstimates, at each chip's typical clock; `build` measures them.",
        _line("board", COLUMNS),
    ]
    devices = {board.device for board in boards}
    plans = {device: _plan(network, replace(target, device=device)) for device in devices}
    rows = {board.name: fit(network, board, plans[board.device]) for board in boards}
    for name, row in rows.items():
        if row["fits"]:
            lines.append(_line(name, {key: f"{row[key]:,.0f}" for key in COLUMNS}))
        else:
            lines.append(f"{name:<{NAME_WIDTH}}  {row['reason'] if args.board else 'does not fit'}")
    return Outcome(model.facts | {"boards": rows}, "\n".join(lines))


def _line(name: str, cells: Mapping[str, str]) -> str:
    padded = (cells[key].rjust(max(7, len(title)) + 2) for key, title in COLUMNS.items())
    return name.ljust(NAME_WIDTH) + "".join(padded)


def describe_layers(network: Network) -> list[dict[str, object]]:
    """One for each matrix of weights. A class's scale counts as part of its weights."""
    gives = [
        f"{n} levels" if (n := layer.levels.count) > 2 else "signs" for layer in network.layers
    ]
    return [
        {
            "inputs": weights.shape[1],
            "neurons": len(weights),
            "weight_bits": bit_width(weights),
            "input_bits": reads.bits,
            "gives": outputs,
        }
        for weights, reads, outputs in zip(
            network.scaled_matrices, network.input_levels, [*gives, "scores"], strict=False
        )
    ]


def describe_encoder(network: Network) -> str:
    encoder = network.encoder
    if isinstance(encoder, CutEncoder):
        cuts = encoder.cuts.shape[1]
        code = "one bit each" if cuts == 1 else f"a thermometer of {cuts} cuts each"
    else:
        code = f"{'signed' if encoder.signed else 'unsigned'} {encoder.bits}-bit integers"
    scale = "unknown" if network.input_scale is None else network.input_scale
    return f"{encoder.features} features, {code}; scale {scale}, offset {network.input_offset}"


def describe_head(network: Network) -> str:
    kind = {BitsHead: "bits", ClassHead: "classes"}.get(type(network.head), "real values")
    return f"{network.widths[-1]} {kind}"


def _plan(network: Network, target: Target) -> Outline | CheckError:
    try:
        return choose_outline(network, target)
    except CheckError as error:
        return error


def fit(network: Network, board: Board, outline: Outline | CheckError) -> dict[str, object]:
    if isinstance(outline, CheckError):
        return {"fits": False, "reason": str(outline)}
    clock = fastest_clock(board, outline, board.device.clock_mhz, MARGIN)
    rate = clock.hz / outline.cycles_per_inference
    transport = TRANSPORTS[DEFAULT_TRANSPORT]
    fastest = transport.bytes_per_second(max(transport.allowed_bauds(board)))
    link = link_rate(Ports.of(network, 1), fastest)
    return {
        "fits": True,
        "plan": str(outline.plan),
        "cycles_per_inference": outline.cycles_per_inference,
        "clock_mhz": clock.mhz,
        "inferences_per_second": rate,
        "link_inferences_per_second": min(rate, link),
        **estimate(outline)._asdict(),
    }
