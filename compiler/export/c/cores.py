"""The C for a generated core."""

from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.c.packing import Packing
from xnorforge.compiler.export.c.sources import driver_sources, model_sources
from xnorforge.compiler.export.wishbone import WishboneCore, register_map


def core_sources(core: AxiCore) -> dict[str, str]:
    """By file name."""
    design, name = core.design, core.name
    if isinstance(core, WishboneCore):
        constants = {"identity": core.identity, "patience": core.patience, **register_map()}
        driver = driver_sources("wishbone", name, design.image, **constants)
    else:
        driver = driver_sources("axis", name, design.image)
    return model_sources(design.network, design.feed, Packing.of_core(core), name) | driver
