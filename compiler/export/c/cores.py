"""The C for a generated core."""

from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.c.packing import Packing
from xnorforge.compiler.export.c.sources import driver_sources, model_sources


def core_sources(core: AxiCore) -> dict[str, str]:
    """By file name."""
    design, name = core.design, core.name
    driver = driver_sources(core.bus, name, design.image, patience=core.patience, **core.bus_facts)
    return model_sources(design.network, design.feed, Packing.of_core(core), name) | driver
