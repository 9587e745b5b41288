"""Two gains on an iCE40 that the tools miss. Each edits a packed module in place."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import inf

from xnorforge.boards.flow.family import LUT_ROWS, Json

LUT_INPUTS = ("I0", "I1", "I2", "I3")
SPARE_INPUTS = ("I0", "I3")
# A register follows this many nets at most to find a chain, as it must then lie in that chain.
MOST_HOPS = 3
# Cells on a wider net need not lie near each other.
WIDEST_LOCAL_NET = 10
# A register with more readers must stay free to lie among them.
MOST_READERS = 3
# A carry through more cells than this leaves no time for a long wire to its start.
LONGEST_QUICK_CARRY = 8


def improve_packed(module: Json, excess: int) -> int:
    """Run both passes, and give the number of cells saved.

    Moving a register that feeds a long carry may cost clock, so that only makes up an `excess`.
    """
    shorten_enables(module)
    saved = fill_carry_cells(module, LONGEST_QUICK_CARRY)
    return saved + (fill_carry_cells(module, most=excess - saved) if excess > saved else 0)


def shorten_enables(module: Json) -> None:
    """Where two LUTs in a row make a clock enable and one could, let the second do it all.

    Synthesis does not know that the way to an enable takes as long as another LUT.
    """
    cells = [cell for cell in module["cells"].values() if cell["type"] == "ICESTORM_LC"]
    # A LUT that reads a carry must stay on its chain, with the carry on I3.
    carries = {_net(cell, "COUT") for cell in cells}
    luts = {
        _net(cell, "O"): cell
        for cell in cells
        if _is_bare_lut(cell) and carries.isdisjoint(_inputs(cell).values())
    }
    for enable in {_net(cell, "CEN") for cell in cells} & luts.keys():
        outer = luts[enable]
        for net in set(_inputs(outer).values()) & luts.keys():
            sources = sorted({*_inputs(outer).values(), *_inputs(luts[net]).values()} - {net})
            if len(sources) <= len(LUT_INPUTS):
                _absorb(luts[net], outer, sources)


def fill_carry_cells(module: Json, longest_carry: int | None = None, most: float = inf) -> int:
    """Move registers into the nearest chains that have room, and give the number of cells saved.

    A cell that only passes a carry on, as in a comparator or at the foot of a chain, leaves its
    LUT, its flip-flop and the inputs I0 and I3 unused. A register with up to two inputs fits there.
    One that feeds more than the `longest_carry` stays, and no more than `most` move.
    """
    cells = {name: c for name, c in module["cells"].items() if c["type"] == "ICESTORM_LC"}
    clocks = Counter(clock for cell in cells.values() if (clock := _net(cell, "CLK")))
    other_clocks = {clock for clock, _ in clocks.most_common()[1:]}
    # A tile has one clock, so only the commonest takes part.
    apart = {name for name, cell in cells.items() if _net(cell, "CLK") in other_clocks}
    chains = _chains(cells)
    vacancies = {
        first: [cells[name] for name in names if _has_room(cells[name])]
        for first, names in chains.items()
        if not any(name in apart or _has_controls(cells[name]) for name in names)
    }
    must_stay = _slow_or_spread_nets(module, chains, longest_carry)
    movable = [
        name
        for name, chain in chains.items()
        if len(chain) == 1 and name not in apart
        if _can_move(cells[name]) and _net(cells[name], "O") not in must_stay
    ]
    neighbours = _neighbours(cells, chains)
    frontiers = {name: [name] for name in movable}
    for _ in range(MOST_HOPS):
        for name, frontier in list(frontiers.items()):
            frontiers[name] = _unique(near for first in frontier for near in neighbours[first])
            offers = (vacancies[near] for near in frontiers[name] if vacancies.get(near))
            if len(movable) - len(frontiers) < most and (nearest := next(offers, None)):
                _move_in(module["cells"].pop(name), nearest.pop(0))
                del frontiers[name]
    return len(movable) - len(frontiers)


def _net(cell: Json, port: str) -> int | None:
    return next(iter(cell["connections"].get(port, ())), None)


def _is_set(cell: Json, parameter: str) -> bool:
    return bool(int(cell["parameters"][parameter], 2))


def _inputs(cell: Json) -> dict[str, int]:
    return {port: net for port in LUT_INPUTS if (net := _net(cell, port)) is not None}


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _has_controls(cell: Json) -> bool:
    """A tile's registers share these, so only plain ones mix freely."""
    return _is_set(cell, "NEG_CLK") or any(_net(cell, port) is not None for port in ("CEN", "SR"))


def _has_room(cell: Json) -> bool:
    unused = all(_net(cell, port) is None for port in ("O", "LO", *SPARE_INPUTS))
    return unused and _is_set(cell, "CARRY_ENABLE")


def _is_bare_lut(cell: Json) -> bool:
    is_plain = not _is_set(cell, "DFF_ENABLE") and not _is_set(cell, "CARRY_ENABLE")
    return is_plain and _net(cell, "O") is not None and "BEL" not in cell["attributes"]


def _output(cell: Json, levels: dict[int | None, int]) -> int:
    """What the cell's LUT gives for these levels of its nets."""
    row = sum(levels[net] << LUT_INPUTS.index(port) for port, net in _inputs(cell).items())
    return int(cell["parameters"]["LUT_INIT"], 2) >> row & 1


def _absorb(inner: Json, outer: Json, sources: list[int]) -> None:
    table = ""
    for row in reversed(range(LUT_ROWS)):
        levels: dict[int | None, int] = {net: row >> n & 1 for n, net in enumerate(sources)}
        table += str(_output(outer, levels | {_net(inner, "O"): _output(inner, levels)}))
    outer["parameters"]["LUT_INIT"] = table
    for n, port in enumerate(LUT_INPUTS):
        outer["connections"][port] = sources[n : n + 1]


def _can_move(cell: Json) -> bool:
    is_plain = _is_set(cell, "DFF_ENABLE") and not _has_controls(cell)
    is_free = not _is_set(cell, "CARRY_ENABLE") and "BEL" not in cell["attributes"]
    return is_plain and is_free and len(_inputs(cell)) <= len(SPARE_INPUTS)


def _chains(cells: dict[str, Json]) -> dict[str, list[str]]:
    """The cells of each chain, under the name of its first. A lone cell is a chain of one."""
    carries = {net: name for name, c in cells.items() if (net := _net(c, "COUT")) is not None}
    following = {
        carries[net]: name
        for name, cell in cells.items()
        for port in ("CIN", "I3")
        if (net := _net(cell, port)) in carries
    }
    later = set(following.values())
    chains = {name: [name] for name in cells if name not in later}
    for chain in chains.values():
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains


def _slow_or_spread_nets(
    module: Json, chains: dict[str, list[str]], longest_carry: int | None
) -> set[int]:
    """Those that go to many chains, or start a slow path.

    That is one to a memory, a control or a bare LUT, or into the foot of a long chain.
    """
    chain_of = {
        name: first
        for first, names in chains.items()
        for name in names
        if len(names) > 1 or _is_set(module["cells"][name], "DFF_ENABLE")
    }
    feet = {name for names in chains.values() for name in names[: -(longest_carry or len(names))]}
    readers, slow = defaultdict[int, set[str]](set), set[int]()
    for name, cell in module["cells"].items():
        for port, nets in cell["connections"].items():
            if name in chain_of and name not in feet and port in LUT_INPUTS and nets:
                readers[nets[0]].add(chain_of[name])
            elif cell["port_directions"][port] == "input":
                slow.update(nets)
    return slow | {net for net, among in readers.items() if len(among) > MOST_READERS}


def _neighbours(cells: dict[str, Json], chains: dict[str, list[str]]) -> dict[str, list[str]]:
    """For each chain, those that it feeds and then those that share any other net with it."""
    nets = {
        first: [_net(cells[name], port) for port in ("O", *LUT_INPUTS) for name in names]
        for first, names in chains.items()
    }
    users = defaultdict[int | None, list[str]](list)
    for first in nets:
        for net in set(nets[first]) - {None}:
            users[net].append(first)
    return {
        first: _unique(
            near for net in own if len(users[net]) <= WIDEST_LOCAL_NET for near in users[net]
        )
        for first, own in nets.items()
    }


def _move_in(register: Json, vacancy: Json) -> None:
    wires, spare = vacancy["connections"], list(SPARE_INPUTS)
    # nextpnr cannot route one net to two inputs of a carry cell.
    ports = {net: port for port, net in _inputs(vacancy).items()}
    for net in _inputs(register).values():
        if net not in ports:
            ports[net] = spare.pop(0)
            wires[ports[net]] = [net]
    moves = [
        (LUT_INPUTS.index(p), LUT_INPUTS.index(ports[n])) for p, n in _inputs(register).items()
    ]
    table = int(register["parameters"]["LUT_INIT"], 2)
    rows = (sum((row >> new & 1) << old for old, new in moves) for row in reversed(range(LUT_ROWS)))
    vacancy["parameters"]["LUT_INIT"] = "".join(str(table >> row & 1) for row in rows)
    vacancy["parameters"]["DFF_ENABLE"] = "1"
    wires["CLK"], wires["O"] = register["connections"]["CLK"], register["connections"]["O"]
