"""The text around a generated core: its header, its testbench and its FuseSoC file."""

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
    """The module's name is the only text of the user's in `report`, and it is an identifier."""
    return _TEMPLATES.get_template(f"{template}.j2").render(report, name=report["top"], **more)
