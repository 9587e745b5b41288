"""What the cells of a packed iCE40 design do."""

import numpy as np

from xnorforge.boards.flow.gates.circuit import (
    HIGH,
    LOW,
    Cell,
    Circuit,
    GateModel,
    Memory,
    Pin,
    Port,
    choose,
)
from xnorforge.hw.families.ice40 import DATA_PINS, SPRAM_SHAPE


def add_cells(circuit: Circuit) -> None:
    # The PLL reaches its global buffer by a wire that the netlist leaves out.
    clocks = {c.nets["GLOBAL_BUFFER_OUTPUT"] for c in circuit.cells if "FOR_PAD_IN" in c.attributes}
    pin_clocks = {c.nets["D_IN_0"] for c in circuit.cells if "D_IN_0" in c.nets}
    pin_clocks |= {
        c.nets["GLOBAL_BUFFER_OUTPUT"]
        for c in circuit.cells
        if c.nets.get("USER_SIGNAL_TO_GLOBAL_BUFFER") in pin_clocks
    }
    for cell in circuit.cells:
        nets = cell.nets
        match cell.type:
            case "ICESTORM_LC":
                _logic_cell(circuit, cell, clocks, pin_clocks)
            case "ICESTORM_RAM":
                circuit.memories.append(_block_ram(circuit, cell, clocks))
            case "ICESTORM_SPRAM":
                circuit.memories.append(_spram(circuit, cell, clocks))
            case "SB_GB":
                source = nets.get("USER_SIGNAL_TO_GLOBAL_BUFFER", LOW)
                circuit.gate(lambda level: level, source, output=nets["GLOBAL_BUFFER_OUTPUT"])
            case "ICESTORM_PLL":
                controls = nets["RESETB"], nets["BYPASS"]
                circuit.gate(lambda runs, bypass: runs & ~bypass, *controls, output=nets["LOCK"])
            case "SB_IO":
                if "D_IN_0" in nets:
                    circuit.inputs[cell.pin] = nets["D_IN_0"]
                if "D_OUT_0" in nets:
                    enable = nets.get("OUTPUT_ENABLE", HIGH)
                    circuit.outputs[cell.pin] = circuit.both(enable, nets["D_OUT_0"])
            case _:
                raise cell.unmodelled("is of a kind that no design of ours has")


def _logic_cell(circuit: Circuit, cell: Cell, clocks: set[int], pin_clocks: set[int]) -> None:
    nets, registered = cell.nets, cell.number("DFF_ENABLE")
    inputs = [nets.get(f"I{n}", LOW) for n in range(4)]
    result = circuit.lut(cell.number("LUT_INIT"), inputs, None if registered else nets.get("O"))
    if cell.number("CARRY_ENABLE") and "COUT" in nets:
        carry = cell.number("CIN_SET") if cell.number("CIN_CONST") else nets.get("CIN", LOW)
        circuit.gate(lambda a, b, c: a & b | c & (a | b), *inputs[1:3], carry, output=nets["COUT"])
    if registered:
        clock, at_once = nets.get("CLK", LOW), -cell.number("ASYNC_SR")
        if cell.number("NEG_CLK") or not (clock in pin_clocks or (clock in clocks and not at_once)):
            raise cell.unmodelled("does not follow the rising edge of the PLL's clock")
        edge, level = HIGH if clock in clocks else circuit.edge(clock), -cell.number("SET_NORESET")
        circuit.register(
            lambda held, data, enable, reset: choose(
                enable | reset & at_once, choose(reset, level, data), held
            ),
            *(result, circuit.both(edge, nets.get("CEN", HIGH)), nets.get("SR", LOW)),
            output=nets.get("O"),
        )


def _block_ram(circuit: Circuit, cell: Cell, clocks: set[int]) -> Memory:
    nets = cell.nets

    def port(side: str, mode: int) -> Port:
        ticks = nets.get(f"{side}CLK") in clocks and not cell.number(f"NEG_CLK_{side}")
        enables = int(ticks), nets.get(f"{side}CLKE", HIGH), nets.get(f"{side}E", LOW)
        # The first eight pins choose a row of 16 bits, and the rest one among neighbouring bits.
        offsets = [*(16 << n for n in range(8)), *(1 << n for n in range(mode))]
        address = [Pin(nets.get(f"{side}ADDR_{n}", LOW), each) for n, each in enumerate(offsets)]
        data = [
            Pin(
                nets.get(f"{side}DATA_{pin}") or circuit.new_net(),
                n << mode,
                nets.get(f"MASK_{pin}", LOW) if mode == 0 else LOW,
            )
            for n, pin in enumerate(DATA_PINS[mode])
        ]
        return Port(circuit.gate(lambda a, b, c: a & b & c, *enables), address, data)

    contents = cell.bits(*(f"INIT_{n:X}" for n in range(16)))
    return Memory(
        contents, port("R", cell.number("READ_MODE")), port("W", cell.number("WRITE_MODE"))
    )


def _spram(circuit: Circuit, cell: Cell, clocks: set[int]) -> Memory:
    nets, (depth, width) = cell.nets, SPRAM_SHAPE
    controls = (nets.get(name, LOW) for name in ("CHIPSELECT", "POWEROFF", "STANDBY", "SLEEP"))
    awake = circuit.gate(
        lambda ticks, selected, powered, standby, sleep: (
            ticks & selected & powered & ~standby & ~sleep
        ),
        int(nets.get("CLOCK") in clocks),
        *controls,
    )
    writes = circuit.gate(lambda a, b: a & b, awake, nets.get("WREN", LOW))
    masks = [circuit.gate(lambda on: ~on, nets.get(f"MASKWREN_{n}", LOW)) for n in range(4)]
    address = [Pin(nets.get(f"ADDRESS_{n}", LOW), width << n) for n in range(14)]
    outputs = [Pin(nets.get(f"DATAOUT_{n}") or circuit.new_net(), n) for n in range(width)]
    inputs = [Pin(nets.get(f"DATAIN_{n}", LOW), n, masks[n // 4]) for n in range(width)]
    # A bitstream cannot fill it.
    noise = np.random.default_rng(0).integers(0, 2, depth * width, np.uint8)
    return Memory(noise, Port(awake, address, outputs), Port(writes, address, inputs))


MODEL = GateModel(add_cells, lut_output="O")
