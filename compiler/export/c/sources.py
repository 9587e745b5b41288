"""The C files of a model and of its driver. docs/c.md describes them."""

from typing import Any

from xnorforge.compiler.export.c.edges import keys, rules_of
from xnorforge.compiler.export.c.packing import Packing
from xnorforge.compiler.export.c.text import identifiers, literal, unsigned_type
from xnorforge.compiler.export.templates import render
from xnorforge.model.encoding import WHOLE, raster_order, sample_shape
from xnorforge.model.feed import Feed
from xnorforge.model.native import fingerprint
from xnorforge.model.network import BitsHead, ClassHead, Network, ValueHead
from xnorforge.model.raw_feed import RawFeed
from xnorforge.model.raw_line import is_line, line_base

ANSWERS = {BitsHead: "bits", ClassHead: "class", ValueHead: "values"}


def model_sources(network: Network, feed: Feed, packing: Packing, name: str) -> dict[str, str]:
    """The encoder and the decoding of answers, by file name."""
    rules = rules_of(network)
    facts = _common(name) | {
        "network": network,
        "model_sha256": fingerprint(network).hex(),
        "sample_shape": sample_shape(network),
        "packing": packing,
        "ports": packing.ports,
        "answer": ANSWERS[type(network.head)],
        "features": _named(_feature_names(network)),
        "classes": _named(list(network.class_names)),
        "rules": rules,
        "keys": keys(rules.rows),
        "row_type": unsigned_type(len(rules.rows) - 1),
        "whole": WHOLE,
        **(_raw_inputs(feed) if isinstance(feed, RawFeed) else {"raw": None}),
    }
    return {f"{name}_{file}": render(file, facts) for file in ("model.h", "model.c")}


def driver_sources(kind: str, name: str, image: bytes | None, **constants: Any) -> dict[str, str]:
    """`kind` names the driver's template, which takes the `constants`."""
    facts = _common(name) | {"kind": kind, "image": image, **constants}
    return {
        f"{name}_driver.h": render("driver.h", facts),
        f"{name}_driver.c": render(f"{kind}_driver.c", facts),
    }


def _common(name: str) -> dict[str, Any]:
    return {"top": name, "NAME": name.upper()}


def _raw_inputs(feed: RawFeed) -> dict[str, Any]:
    """Thresholds that lie on a line need no table."""
    thresholds = feed.thresholds
    return {
        "raw": feed,
        "formulas": [feed.format.formula(n) for n in raster_order(feed.network).argsort()],
        "grade_of_level_0": line_base(thresholds) if is_line(thresholds, feed.grades) else None,
        "grade_type": unsigned_type(feed.grades),
    }


def _feature_names(network: Network) -> list[str]:
    """A column of categories has a feature for each. Columns with no names go by their numbers."""
    if not any(column.name or column.categories for column in network.columns):
        return []
    names = []
    for number, column in enumerate(network.columns, 1):
        title = column.name or f"column {number}"
        if column.features:
            names += [f"{title}={category}" for category in column.categories] or [title]
    return names


def _named(names: list[str]) -> list[tuple[str, str]]:
    return list(zip(identifiers(names), map(literal, names), strict=True))
