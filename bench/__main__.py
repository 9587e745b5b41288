"""`make bench`: print each part's table, and keep the rows and the plot in a folder."""

import argparse
import json
import logging
import sys
from pathlib import Path
from typing import Any

from bench import (
    catalog,
    cnns,
    commands,
    driver,
    estimates,
    layers,
    link,
    link_rates,
    mutation,
    shapes,
    soak,
    sparse,
    stock,
    trained_cnns,
)
from xnorforge.base.errors import XnorforgeError
from xnorforge.base.files import replacing, write_file

PARTS = {
    "folded": layers.folded_rows,
    "unrolled": layers.unrolled_rows,
    "estimates": estimates.estimate_rows,
    "stock-estimates": estimates.stock_estimate_rows,
    "cnn-estimates": estimates.scanner_estimate_rows,
    "raw-estimates": estimates.raw_estimate_rows,
    "sparse-estimates": estimates.sparse_estimate_rows,
    "stock": stock.stock_rows,
    "tools": commands.tool_rows,
    "predict": commands.predict_rows,
    "boards": commands.board_rows,
    "placers": commands.placer_rows,
    "few-bit": commands.few_bit_rows,
    "sparse": sparse.sparse_rows,
    "cnns": commands.cnn_rows,
    "cnn-answers": trained_cnns.trained_cnn_rows,
    "untuned": commands.untuned_rows,
    "planned": shapes.planned_rows,
    "busy": cnns.busy_rows,
    "catalog": catalog.catalog_rows,
    "link": link.link_rows,
    "link-rates": link_rates.link_rate_rows,
    "driver": driver.driver_rows,
    "soak": soak.soak_rows,
    "mutation": mutation.mutation_rows,
}
# These run only when named: three are for changing the cost models, and the last is very slow.
EXTRAS = {
    "fit": estimates.fit_rows,
    "stock-fit": estimates.stock_fit_rows,
    "cnn-fit": estimates.scanner_fit_rows,
    "largest": commands.largest_rows,
}
MERIT = "million synapses/s a cell"


def table(rows: list[dict[str, Any]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([r.get(c, "") for c in columns] for r in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def plot(folded: list[dict[str, Any]], unrolled: list[dict[str, Any]], path: Path) -> None:
    from matplotlib.figure import Figure

    panels = {
        "Folded 784 x 64, iCE40 UP5K": [row for row in folded if row["device"] == "up5k"],
        "Folded 784 x 64, ECP5": [row for row in folded if row["device"] != "up5k"],
        "Unrolled 64 x 64, ECP5": unrolled,
    }
    figure = Figure(figsize=(7, 5.5), layout="constrained")
    for axes, (title, rows) in zip(figure.subplots(3, sharex=True), panels.items(), strict=True):
        rows.sort(key=lambda row: row[MERIT])
        names = [row["design"] for row in rows]
        colours = ["#d95f02" if name.startswith("xnorforge") else "#999999" for name in names]
        axes.bar_label(axes.barh(names, [row[MERIT] for row in rows], color=colours), padding=3)
        axes.set_title(title, loc="left", fontsize=10)
        axes.margins(x=0.1)
    figure.supxlabel("million synapses a second for each logic cell, after routing", fontsize=10)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    known = PARTS | EXTRAS
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(known)}")
    parser.add_argument("-o", "--out", type=Path, default=Path("out/bench"))
    args = parser.parse_args()
    if unknown := set(args.parts) - set(known):
        parser.error(f"there is no part named {unknown.pop()}")
    logging.basicConfig(format="%(message)s")
    results: dict[str, list[dict[str, Any]]] = {}
    for part in args.parts or PARTS:
        rows = results[part] = []
        for row in known[part]():
            print(part, row, file=sys.stderr)
            rows.append(row)
        write_file(args.out / f"{part}.json", json.dumps(rows, indent=2))
        print(f"## {part}\n\n{table(rows)}\n", flush=True)
    if {"folded", "unrolled"} <= results.keys():
        plot(results["folded"], results["unrolled"], args.out / "layers.png")
    if "sparse" in results:
        sparse.plot_tradeoff(results["sparse"], args.out / "sparse.png")


if __name__ == "__main__":
    try:
        main()
    except XnorforgeError as error:
        sys.exit(f"error: {error}")
