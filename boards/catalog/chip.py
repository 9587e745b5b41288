"""A chip as it is ordered: part, package and speed grade."""

from dataclasses import dataclass

from xnorforge.compiler.device import Device
from xnorforge.compiler.families import DEVICES

# Each part's device in the planner, and its option for nextpnr.
PARTS = {
    "iCE40HX1K": ("hx1k", "--hx1k"),
    "iCE40HX8K": ("hx8k", "--hx8k"),
    "iCE40UP5K": ("up5k", "--up5k"),
    "LFE5U-12F": ("ecp5-12", "--12k"),
    **{
        f"LFE5{series}-{size}F": (f"ecp5-{size}", f"--{prefix}{size}k")
        for series, prefix in (("U", ""), ("UM", "um-"), ("UM5G", "um5g-"))
        for size in (25, 45, 85)
    },
}


@dataclass(frozen=True)
class Chip:
    """Spelled as in amaranth-boards. Only an ECP5 has a speed grade."""

    part: str
    package: str
    speed: int = 6

    @classmethod
    def typical(cls, device: Device) -> "Chip":
        """The slowest grade, in the package that hobby boards use."""
        part = next(part for part, (name, _) in PARTS.items() if name == device.name)
        packages = {"hx1k": "TQ144", "hx8k": "CT256", "up5k": "SG48"}
        return cls(part, packages.get(device.name, "BG381"))

    @property
    def device(self) -> Device:
        return DEVICES[PARTS[self.part][0]]

    @property
    def family(self) -> str:
        return self.device.family

    @property
    def nextpnr_options(self) -> list[str]:
        part = PARTS[self.part][1]
        if self.family == "ice40":
            return [part, f"--package={self.package.lower()}"]
        package = self.package.replace("BG", "CABGA").replace("MG", "CSFBGA")
        return [part, f"--package={package}", f"--speed={self.speed}"]
