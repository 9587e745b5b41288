"""Any function of a number, as LUTs: a table, or a staircase of thresholds."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from xnorforge.hw.carry import truth_table
from xnorforge.hw.sparse.schematic import HIGH, LOW, Schematic, Wire, Wires
from xnorforge.hw.sparse.truth import ALWAYS, LUT_INPUTS

CHOICE = truth_table(lambda select, low, high: low & ~select | high & select, 3)


def look_up(schematic: Schematic, entries: Sequence[bool], address: Wires) -> Wire:
    changes = [n for n, entry in enumerate(entries) if entry != (n > 0 and entries[n - 1])]
    return _changing_at(schematic, changes, address)


def level(schematic: Schematic, cuts: Sequence[int], number: Wires) -> Wires:
    """The bits of how many of the ascending `cuts` the number has reached, the lowest first."""
    cuts, bits = [max(0, cut) for cut in cuts], []
    for place in (1 << bit for bit in range(len(cuts).bit_length())):
        # A bit of the level changes at each multiple of its place.
        changes = (cut for cut in cuts[place - 1 :: place] if cut < 1 << len(number))
        bits.append(_changing_at(schematic, _without_pairs(changes), number))
    return tuple(bits)


def _changing_at(schematic: Schematic, changes: Sequence[int], number: Wires) -> Wire:
    """A bit that starts low, and changes as the number reaches each of the `changes`."""
    if not any(changes):
        return HIGH if changes else LOW
    if len(number) <= LUT_INPUTS:
        table = 0
        for change in changes:
            table ^= ALWAYS << change & ALWAYS
        return schematic.lut(table, number)
    half = 1 << len(number) - 1
    split = bisect_left(changes, half)
    upper = _without_pairs([0] * split + [change - half for change in changes[split:]])
    halves = (_changing_at(schematic, each, number[:-1]) for each in (changes[:split], upper))
    return schematic.lut(CHOICE, [number[-1], *halves])


def _without_pairs(changes: Iterable[int]) -> list[int]:
    """Two changes at one value cancel."""
    kept: list[int] = []
    for change in changes:
        if kept[-1:] == [change]:
            kept.pop()
        else:
            kept.append(change)
    return kept
