"""The text around a generated core: its header, its testbench, its FuseSoC file and its C."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader(__name__, ""),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, report: Mapping[str, Any], **more: object) -> str:
    """Nothing is escaped here. The module's name is an identifier, and C gets literals."""
    return _TEMPLATES.get_template(f"{template}.j2").render(report, name=report["top"], **more)
