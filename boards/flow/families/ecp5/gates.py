"""What the cells of a packed ECP5 design do. An input with no wire reads high."""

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
from xnorforge.hw.families.ecp5 import ADDRESS_PINS, DATA_PINS

# The outputs of a LUT RAM's write port, and the input that each repeats.
WRITE_PORT = {
    **{"WADO0": "D0", "WADO1": "B0", "WADO2": "C0", "WADO3": "A0"},
    **{"WDO0": "C1", "WDO1": "A1", "WDO2": "D1", "WDO3": "B1"},
}


def add_cells(circuit: Circuit) -> None:
    clocks, pin_clocks = _clocks(circuit, "EHXPLLL", "CLKOS"), _clocks(circuit, "TRELLIS_IO", "O")

    def edge(cell: Cell, port: str) -> int:
        if _ticks(cell, port, pin_clocks):
            return circuit.edge(cell.nets[port])
        _require_clock(cell, port, clocks)
        return HIGH

    for cell in circuit.cells:
        match cell.type, cell.parameters.get("MODE", "LOGIC"):
            case "TRELLIS_COMB", "LOGIC" | "CCU2":
                _lut(circuit, cell)
            case "TRELLIS_COMB", "DPRAM":
                _lut_ram(circuit, cell, edge(cell, "WCK"))
            case "TRELLIS_RAMW", _:
                for output, source in WRITE_PORT.items():
                    net = cell.nets.get(source, HIGH)
                    circuit.gate(lambda level: level, net, output=cell.nets.get(output))
            case "TRELLIS_FF", _:
                _flip_flop(circuit, cell, edge(cell, "CLK"))
            case "DP16KD", _:
                _require_clock(cell, "CLKB", clocks)
                _block_ram(circuit, cell, clocks)
            case "EHXPLLL", _:
                stops = (cell.nets.get(name, HIGH) for name in ("RST", "STDBY"))
                circuit.gate(lambda a, b: ~a & ~b, *stops, output=cell.nets["LOCK"])
            case "TRELLIS_IO", _:
                _pad(circuit, cell)
            case "IOLOGIC" | "SIOLOGIC", "IDDRX1_ODDRX1" if cell.nets.get("CLK") in pin_clocks:
                _double_rate(circuit, cell)
            case "DCCA", _:
                circuit.gate(lambda level: level, cell.nets["CLKI"], output=cell.nets["CLKO"])
            case "TRELLIS_COMB", "RAMW_BLOCK":
                pass
            case _:
                raise cell.unmodelled("is of a kind that no design of ours has")


def _clocks(circuit: Circuit, kind: str, port: str) -> set[int]:
    """The nets at this port of such cells, and the global ones that repeat them."""
    nets = {cell.nets[port] for cell in circuit.cells if cell.type == kind and port in cell.nets}
    buffers = (cell.nets for cell in circuit.cells if cell.type == "DCCA")
    return nets | {buffer["CLKO"] for buffer in buffers if buffer["CLKI"] in nets}


def _pad(circuit: Circuit, cell: Cell) -> None:
    nets = cell.nets
    if "O" in nets:
        circuit.inputs[cell.pin] = nets["O"]
    if level := nets.get("IOLDO") or nets.get("I"):
        released = nets.get("T", LOW)
        circuit.outputs[cell.pin] = circuit.gate(lambda a, b: a & ~b, level, released)


def _double_rate(circuit: Circuit, cell: Cell) -> None:
    """A pin that carries one bit while the clock is high, and one while it is low."""
    nets, clock = cell.nets, cell.nets["CLK"]

    def sampled(net: int, falling: bool = False, output: int | None = None) -> int:
        edge = circuit.edge(clock, falling)
        return circuit.register(
            lambda held, data, on: choose(on, data, held), net, edge, output=output
        )

    if "IOLDO" in nets:
        halves = (sampled(nets.get(f"TXDATA{n}", HIGH)) for n in range(2))
        circuit.gate(choose, circuit.earlier(clock), *halves, output=nets["IOLDO"])
    else:
        for half in range(2):
            sampled(sampled(nets["PADDI"], bool(half)), output=nets.get(f"RXDATA{half}"))


def _ticks(cell: Cell, port: str, clocks: set[int]) -> bool:
    return cell.nets.get(port) in clocks and cell.parameters.get(f"{port}MUX") != "INV"


def _require_clock(cell: Cell, port: str, clocks: set[int]) -> None:
    if not _ticks(cell, port, clocks) or cell.parameters.get("SRMODE") == "ASYNC":
        raise cell.unmodelled("does not follow the rising edge of the PLL's clock")


def _input(circuit: Circuit, cell: Cell, port: str) -> int:
    """The net of an input that has a multiplexer, which can tie it or invert it."""
    net, setting = cell.nets.get(port, HIGH), cell.parameters.get(f"{port}MUX")
    if setting == "INV":
        return LOW if net == HIGH else circuit.gate(lambda level: ~level, net)
    if setting == "1":
        return HIGH
    # nextpnr ties low only the ports that the cell still lists.
    return LOW if setting == "0" and port in cell.ports else net


def _lut(circuit: Circuit, cell: Cell) -> None:
    nets, table = cell.nets, cell.number("INITVAL")
    inputs = [nets.get(name, HIGH) for name in "ABCD"]
    if "OFX" in nets:
        raise cell.unmodelled("is part of a wide LUT")
    if cell.parameters.get("MODE") != "CCU2":
        circuit.lut(table, inputs, nets.get("F"))
        return
    passes, carry = circuit.lut(table, inputs), nets.get("FCI", HIGH)
    adds = -(cell.parameters["CCU2_INJECT1"] == "NO")
    if "F" in nets:
        circuit.gate(lambda passes, carry: passes ^ carry & adds, passes, carry, output=nets["F"])
    if "FCO" in nets:
        made = [-(table >> row & 1) & adds for row in range(4)]
        circuit.gate(
            lambda passes, carry, a, b: choose(passes, carry, _select(a, b, *made)),
            *(passes, carry, *inputs[:2]),
            output=nets["FCO"],
        )


def _select(low: int, high: int, *offers: int) -> int:
    return choose(high, choose(low, offers[3], offers[2]), choose(low, offers[1], offers[0]))


def _lut_ram(circuit: Circuit, cell: Cell, edge: int) -> None:
    nets, enable = cell.nets, circuit.both(edge, _input(circuit, cell, "WRE"))
    address = [nets.get(f"WAD{n}", HIGH) for n in range(4)]
    bits = [
        circuit.register(
            lambda held, data, writes: choose(writes, data, held),
            nets.get("WD", HIGH),
            circuit.lut(1 << 16 + row, [*address, enable]),
            start=cell.number("INITVAL") >> row & 1,
        )
        for row in range(16)
    ]
    read = [nets.get(name, HIGH) for name in "DBCA"]
    quarters = [circuit.gate(_select, *read[:2], *bits[n : n + 4]) for n in range(0, 16, 4)]
    circuit.gate(_select, *read[2:], *quarters, output=nets.get("F"))


def _flip_flop(circuit: Circuit, cell: Cell, edge: int) -> None:
    start = int(cell.parameters["REGSET"] == "SET")
    resets = _input(circuit, cell, "LSR") if "LSR" in cell.nets else LOW
    circuit.register(
        lambda held, data, enable, reset: choose(reset, -start, choose(enable, data, held)),
        cell.nets.get("DI" if cell.number("SD") else "M", HIGH),
        circuit.both(edge, _input(circuit, cell, "CE")),
        resets if cell.parameters.get("SRMODE") == "ASYNC" else circuit.both(edge, resets),
        output=cell.nets.get("Q"),
        start=start,
    )


def _block_ram(circuit: Circuit, cell: Cell, clocks: set[int]) -> None:
    """As `hw.families.ecp5` uses it: port A writes and port B reads."""

    def pin(name: str) -> int:
        return _input(circuit, cell, name)

    width = cell.number("DATA_WIDTH_B")
    if {pin("RSTA"), pin("RSTB"), pin("WEB")} != {LOW} or cell.number("DATA_WIDTH_A") != width:
        raise cell.unmodelled("is reset, or its ports are not one writer and one reader alike")
    if {cell.parameters[f"WRITEMODE_{side}"] for side in "AB"} != {"NORMAL"}:
        raise cell.unmodelled("is not in the NORMAL mode, for which the clock was chosen")

    def port(side: str, enable: int, data: list[Pin]) -> Port:
        selected = circuit.gate(
            lambda enable, on, a, b, c: enable & on & ~(a | b | c),
            *(enable, pin(f"CE{side}"), *(pin(f"CS{side}{n}") for n in range(3))),
        )
        # An address counts bits, eight to a byte of nine.
        first = (width - width // 9 - 1).bit_length()
        offsets = {n: 1 << n if n < 3 else 9 << n - 3 for n in range(first, ADDRESS_PINS)}
        return Port(selected, [Pin(pin(f"AD{side}{n}"), step) for n, step in offsets.items()], data)

    def word(sides: str) -> list[tuple[str, int]]:
        return [(side, n) for side in sides for n in range(DATA_PINS)][:width]

    masks = [circuit.gate(lambda on: ~on, pin(f"ADA{n}")) if width > 9 else LOW for n in range(4)]
    inputs = [Pin(pin(f"DI{s}{n}"), bit, masks[bit // 9]) for bit, (s, n) in enumerate(word("AB"))]
    outputs = []
    for bit, (side, n) in enumerate(word("AB" if width > DATA_PINS else "B")):
        net = cell.nets.get(f"DO{side}{n}") or circuit.new_net()
        if cell.parameters[f"REGMODE_{side}"] == "OUTREG":
            output, net = net, circuit.new_net()
            circuit.register(
                lambda held, data, on: choose(on, data, held), net, pin(f"OCE{side}"), output=output
            )
        outputs.append(Pin(net, bit))
    writes = pin("WEA") if _ticks(cell, "CLKA", clocks) else LOW
    contents = cell.bits(*(f"INITVAL_{n:02X}" for n in range(64))).reshape(-1, 20)[:, :18].ravel()
    circuit.memories.append(Memory(contents, port("B", HIGH, outputs), port("A", writes, inputs)))


MODEL = GateModel(add_cells, lut_output="F")
