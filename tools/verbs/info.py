"""`xnorforge info`"""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog import BOARDS, find_board
from xnorforge.boards.catalog.board import Board
from xnorforge.boards.flow.clocking import fastest_clock
from xnorforge.boards.flow.options import MARGIN
from xnorforge.boards.transports import DEFAULT_TRANSPORT, TRANSPORTS
from xnorforge.boards.transports.figures import every_link
from xnorforge.compiler.estimate import estimate
from xnorforge.compiler.outline import Outline
from xnorforge.compiler.planning.planner import outlines_by_device
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.ports import Ports
from xnorforge.compiler.pruning import prune
from xnorforge.model.description import (
    describe_encoder,
    describe_head,
    describe_layers,
    describe_raw_inputs,
    layer_lines,
)
from xnorforge.model.network import Network
from xnorforge.model.raw_feed import RawFeed
from xnorforge.tools.options.data import add_data_options
from xnorforge.tools.options.model import add_model_options, load_network, with_agreement
from xnorforge.tools.options.target import add_target_options, read_aims
from xnorforge.tools.verbs import Outcome

NAME_WIDTH = 21
COLUMNS = {
    "cycles_per_inference": "clocks",
    "clock_mhz": "MHz",
    "inferences_per_second": "inferences/s",
    "luts": "core cells",
    "brams": "block RAMs",
    **{name: f"over {kind.title}" for name, kind in TRANSPORTS.items()},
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
        "shape": network.shape,
        "synapses": network.synapses,
        "encoder": describe_encoder(network),
        "head": describe_head(network),
        "layers": describe_layers(network),
    }
    lines = [
        f"layers   {network.shape}, {network.synapses:,} synapses",
        *(f"  {line}" for line in layer_lines(network)),
        f"encoder  {facts['encoder']}",
        f"head     {facts['head']}",
    ]
    pruned = prune(network).network
    facts["pruned_widths"] = pruned.widths
    if pruned.widths != network.widths:
        lines.append(f"pruned   {pruned.shape}, without constant, repeated or unused neurons")
    if target.raw_options:
        feed = RawFeed.of(network, target.raw_options)
        facts |= feed.to_dict()
        lines.append("raw      " + "\n  ".join(describe_raw_inputs(feed)))
    model = with_agreement(Outcome(facts, "\n".join(lines)), args, None)
    lines = [
        model.text,
        "\nEstimates, at each chip's typical clock; `build` measures them.",
        _line("board", COLUMNS),
    ]
    plans = outlines_by_device(network, target, {board.device for board in boards})
    rows = {board.name: fit(network, board, plans[board.device]) for board in boards}
    for name, row in rows.items():
        if row["fits"]:
            rates = {link: each["inferences_per_second"] for link, each in row["links"].items()}
            cells = {key: f"{n:,.0f}" for key, n in (row | rates).items() if key in COLUMNS}
            lines.append(_line(name, dict.fromkeys(COLUMNS, "-") | cells))
        else:
            lines.append(f"{name:<{NAME_WIDTH}}  {row['reason'] if args.board else 'does not fit'}")
    lines += _link_costs(rows.values())
    return Outcome(model.facts | {"boards": rows}, "\n".join(lines))


def _link_costs(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """A link's cells vary with the chip, and with the width of the core."""
    links, costs = [row.get("links", {}) for row in rows], []
    for name, kind in TRANSPORTS.items():
        if figures := [each[name] for each in links if name in each]:
            cells = [each["luts"] for each in figures]
            span = " to ".join(f"{n:,}" for n in sorted({min(cells), max(cells)}))
            blocks = f" and {figures[0]['brams']} block RAMs" * bool(figures[0]["brams"])
            costs.append(f"  {kind.title:<10}{span} cells{blocks}")
    return [
        "\nA link comes on top of the core, which `build` makes smaller if it must:",
        *costs,
    ] * bool(costs)


def _line(name: str, cells: Mapping[str, str]) -> str:
    padded = (cells[key].rjust(max(7, len(title)) + 2) for key, title in COLUMNS.items())
    return name.ljust(NAME_WIDTH) + "".join(padded)


def fit(network: Network, board: Board, outline: Outline | CheckError) -> dict[str, Any]:
    if isinstance(outline, CheckError):
        return {"fits": False, "reason": str(outline)}
    clock = fastest_clock(board, outline, board.device.clock_mhz, MARGIN)
    rate = clock.hz / outline.cycles_per_inference
    links = {
        name: link._replace(inferences_per_second=min(rate, link.inferences_per_second))
        for name, link in every_link(board, outline, Ports.of(network, 1, outline.feed)).items()
    }
    return {
        "fits": True,
        "plan": str(outline.plan),
        "cycles_per_inference": outline.cycles_per_inference,
        "clock_mhz": clock.mhz,
        "inferences_per_second": rate,
        "link_inferences_per_second": links[DEFAULT_TRANSPORT.name].inferences_per_second,
        "links": {name: link._asdict() for name, link in links.items()},
        **estimate(outline)._asdict(),
    }
