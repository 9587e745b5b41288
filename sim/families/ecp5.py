"""Verilog models of an ECP5's cells: Yosys's, and our own of the block RAM."""

from importlib.resources import files

from xnorforge.boards.flow.family import Json
from xnorforge.sim.family import SimFamily, yosys_library

# The number of pins in each of a DP16KD port's buses; 0 is a lone pin.
RAM_BUSES = {"CLK": 0, "CE": 0, "OCE": 0, "WE": 0, "RST": 0, "AD": 14, "DI": 18, "DO": 18}


def _cell_models() -> str:
    library = yosys_library("lattice/common_sim.vh", "lattice/ccu2c_sim.vh")
    ram = files(__package__).joinpath("block_ram.v").read_text("utf-8")
    # This leaves out the library's wrappers with the vendor's names.
    return "`define NO_INCLUDES\n" + library + ram


def _adapt_cell(cell: Json) -> Json:
    wires = cell["connections"]
    if wires.get("CIN") == ["x"]:
        wires["CIN"] = ["1"]  # the source has 0, so a chain that heeds it fails
    if wires.get("COUT") == ["x"]:
        del wires["COUT"]
    return _with_buses(cell) if cell["type"] == "DP16KD" else cell


def _with_buses(ram: Json) -> Json:
    """A DP16KD as the `block_ram` of our model."""
    settings, wires = ram["parameters"], ram["connections"]
    kept = ("DATA_WIDTH", "REGMODE", "WRITEMODE")
    parameters = {name: value for name, value in settings.items() if name.startswith(kept)}
    rows = (settings[f"INITVAL_{row:02X}"] for row in reversed(range(64)))
    buses = {
        bus: [wires[f"{bus}{port}{pin}"][0] for port in "AB" for pin in range(pins) or [""]]
        for bus, pins in RAM_BUSES.items()
    }
    parameters["INITVAL"] = "".join(rows)
    return {"type": "block_ram", "parameters": parameters, "connections": buses}


def _pin_models() -> str:
    return files(__package__).joinpath("pin_cells.v").read_text("utf-8")


ECP5 = SimFamily(_cell_models, _adapt_cell, _pin_models)
