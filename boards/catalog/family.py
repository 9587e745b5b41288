"""What the catalog must know of a chip family. `families/` has one module for each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from xnorforge.hw.link.ethernet.mac import LiteEthPhy


class Part(NamedTuple):
    """`device` is the planner's name for it, and `usual_package` the one that hobby boards use."""

    device: str
    nextpnr_option: str
    usual_package: str


@dataclass(frozen=True)
class CatalogFamily:
    #: Its chips as messages name them, with the article.
    description: str
    #: By their names in amaranth-boards.
    parts: Mapping[str, Part]
    #: The base class of its boards in amaranth-boards.
    platform: type
    has_speed_grades: bool
    #: The program, which YoWASP ships in a package of the same name.
    nextpnr: str
    #: nextpnr's options for a package and a speed grade.
    package_options: Callable[[str, int], list[str]]
    #: Programmers tell a bitstream's format by its suffix.
    bitstream_file: str
    #: None if its chips are too slow for gigabit Ethernet.
    rgmii: LiteEthPhy | None = None
