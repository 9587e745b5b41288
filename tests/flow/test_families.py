"""Each chip family's knowledge stays in its own modules, behind one table for each layer."""

import re
from pathlib import Path

import pytest

from xnorforge.boards.catalog.chip import PARTS
from xnorforge.boards.catalog.families import CATALOG_FAMILIES
from xnorforge.boards.flow.families import FLOW_FAMILIES
from xnorforge.boards.flow.families.ice40 import passes
from xnorforge.compiler.families import DEVICES
from xnorforge.hw.families import FABRICS
from xnorforge.sim.families import SIM_FAMILIES

ROOT = Path(__file__).parents[2]
FAMILIES = {device.family for device in DEVICES.values()}
TABLES = {"catalog": CATALOG_FAMILIES, "flow": FLOW_FAMILIES, "hw": FABRICS, "sim": SIM_FAMILIES}
# For each folder, the files and folders in it that may name a family.
HOMES = {
    "boards": ("catalog/families", "flow/families"),
    "compiler": ("families",),
    "hw": ("families",),
    "sim": ("families",),
    "tools": (),
}
SOURCE_SUFFIXES = (".py", ".v", ".cpp", ".j2")
NAMES = re.compile("|".join(map(re.escape, [*FAMILIES, *DEVICES, *PARTS])), re.IGNORECASE)


@pytest.mark.parametrize("layer", TABLES)
def test_every_family_is_in_every_table(layer):
    assert set(TABLES[layer]) - {None} == FAMILIES


@pytest.mark.parametrize("folder", HOMES)
def test_no_family_is_named_outside_its_modules(folder):
    homes = [ROOT / folder / home for home in HOMES[folder]]
    mentions = {
        (path, f"{path.relative_to(ROOT)}:{number}: {line.strip()}")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in SOURCE_SUFFIXES
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
        if NAMES.search(line)
    }
    strays = [line for path, line in mentions if not any(map(path.is_relative_to, homes))]
    assert sorted(strays) == []
    assert all(any(path.is_relative_to(home) for path, _ in mentions) for home in homes)


def test_the_source_that_keys_a_familys_cache_holds_its_passes():
    assert Path(passes.__file__).read_bytes() in FLOW_FAMILIES["ice40"].source()
