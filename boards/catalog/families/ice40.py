"""The iCE40 parts that we build for."""

from amaranth.vendor import LatticeICE40Platform

from xnorforge.boards.catalog.family import CatalogFamily, Part

ICE40 = CatalogFamily(
    description="an iCE40 HX1K, HX8K or UP5K",
    parts={
        "iCE40HX1K": Part("hx1k", "--hx1k", "TQ144"),
        "iCE40HX8K": Part("hx8k", "--hx8k", "CT256"),
        "iCE40UP5K": Part("up5k", "--up5k", "SG48"),
    },
    platform=LatticeICE40Platform,
    has_speed_grades=False,
    nextpnr="nextpnr-ice40",
    package_options=lambda package, speed: [f"--package={package.lower()}"],
    bitstream_file="xnorforge.bin",
)
