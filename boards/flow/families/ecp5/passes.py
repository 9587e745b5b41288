"""A saving on an ECP5 that Yosys misses. It edits a module of Yosys's JSON in place."""

from xnorforge.boards.flow.family import Json


def free_chain_ends(module: Json) -> None:
    """Leave undefined the carries at the ends of a chain that nothing needs: each costs a CCU2C."""
    read = _nets_read(module)
    for cell in module["cells"].values():
        wires = cell["connections"]
        if (
            cell["type"] == "CCU2C"
            and (wires.get("CIN"), wires["D0"]) == (["0"], ["1"])
            and int(cell["parameters"]["INIT0"], 2) >> 8 == 0  # with D high, it never propagates
            and read.isdisjoint(wires.get("S0", ()))
        ):
            wires["CIN"] = ["x"]
        if cell["type"] == "CCU2C" and wires.get("COUT") and read.isdisjoint(wires["COUT"]):
            wires["COUT"] = ["x"]


def _nets_read(module: Json) -> set[int | str]:
    read = {bit for port in module["ports"].values() for bit in port["bits"]}
    for cell in module["cells"].values():
        for pin, bits in cell["connections"].items():
            if cell["port_directions"][pin] != "output":
                read.update(bits)
    return read
