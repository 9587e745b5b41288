"""A chip as it is ordered: part, package and speed grade."""

from dataclasses import dataclass

from xnorforge.boards.catalog.families import CATALOG_FAMILIES
from xnorforge.compiler.device import Device
from xnorforge.compiler.families import DEVICES

PARTS = {name: part for family in CATALOG_FAMILIES.values() for name, part in family.parts.items()}
KNOWN_CHIPS = ", or ".join(family.description for family in CATALOG_FAMILIES.values())


@dataclass(frozen=True)
class Chip:
    """Spelled as in amaranth-boards. A family with no speed grades ignores `speed`."""

    part: str
    package: str
    speed: int = 6

    @classmethod
    def typical(cls, device: Device) -> "Chip":
        """The slowest grade, in the package that hobby boards use."""
        name = next(name for name, part in PARTS.items() if part.device == device.name)
        return cls(name, PARTS[name].usual_package)

    @property
    def device(self) -> Device:
        return DEVICES[PARTS[self.part].device]

    @property
    def family(self) -> str:
        return self.device.family

    @property
    def nextpnr(self) -> str:
        return CATALOG_FAMILIES[self.family].nextpnr

    @property
    def nextpnr_options(self) -> list[str]:
        package = CATALOG_FAMILIES[self.family].package_options(self.package, self.speed)
        return [PARTS[self.part].nextpnr_option, *package]

    @property
    def bitstream_file(self) -> str:
        return CATALOG_FAMILIES[self.family].bitstream_file
