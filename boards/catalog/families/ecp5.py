"""The ECP5 parts that we build for."""

from amaranth.vendor import LatticeECP5Platform

from xnorforge.boards.catalog.family import CatalogFamily, Part
from xnorforge.hw.link.ethernet.mac import LiteEthPhy


def _package_options(package: str, speed: int) -> list[str]:
    spelled_out = package.replace("BG", "CABGA").replace("MG", "CSFBGA")
    return [f"--package={spelled_out}", f"--speed={speed}"]


ECP5 = CatalogFamily(
    description="an ECP5",
    parts={
        "LFE5U-12F": Part("ecp5-12", "--12k", "BG381"),
        **{
            f"LFE5{series}-{size}F": Part(f"ecp5-{size}", f"--{prefix}{size}k", "BG381")
            for series, prefix in (("U", ""), ("UM", "um-"), ("UM5G", "um5g-"))
            for size in (25, 45, 85)
        },
    },
    platform=LatticeECP5Platform,
    has_speed_grades=True,
    nextpnr="nextpnr-ecp5",
    package_options=_package_options,
    bitstream_file="xnorforge.bit",
    rgmii=LiteEthPhy(
        "liteeth.phy.ecp5rgmii:LiteEthPHYRGMII",
        "litex.build.lattice.common:lattice_ecp5_trellis_special_overrides",
    ),
)
