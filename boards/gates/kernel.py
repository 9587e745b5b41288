"""The simulator's inner loop, compiled by Numba. It visits only what has a changed input."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Indices = NDArray[np.int32]
Levels = NDArray[np.uint8]
# The columns of `Wiring.pins` and of `Wiring.ports`.
NET, OFFSET, MASK = range(3)
ENABLE, BASE, ADDRESS, DATA, END = range(5)
# The places in `State.counts`.
FLIPS, UNSETTLED, DUE = range(3)
# Logic that has not settled after this many visits for each gate has a loop.
MOST_VISITS = 100
compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(error_model="numpy", forceinline=True)


class Wiring(NamedTuple):
    """Elements are the gates, then from `first_register` the registers, then the memories.

    A gate or a register drives its output with the bit of its table that its inputs select. Net n
    goes to the elements `readers[starts[n] : starts[n + 1]]`, each at the input in `reader_masks`.
    Memory k reads through port 2k and writes through port 2k + 1, whose pins lie in `pins`.
    """

    tables: NDArray[np.int64]
    outputs: Indices
    first_register: int
    starts: Indices
    readers: Indices
    reader_masks: Levels
    ports: Indices
    pins: Indices


class State(NamedTuple):
    """The nets in `flips` are about to change, and the elements in `due` may at the next edge.

    `unsettled` is a ring of gates to visit. `listed` marks those in it and in `due`, and `counts`
    holds the lengths of the three lists.
    """

    levels: Levels
    selections: Levels
    contents: Levels
    listed: Levels
    flips: Indices
    unsettled: Indices
    due: Indices
    counts: Indices


@compiled
def run(wiring: Wiring, state: State, nets: Indices, driven: Levels, watched: int) -> Levels:
    """Drive `nets` with a row of `driven` for each clock, and give the levels of `watched`.

    If the logic never settles, the result ends early.
    """
    seen, levels, counts = np.empty(len(driven), np.uint8), state.levels, state.counts
    for clock in range(len(driven)):
        for column in range(len(nets)):
            if levels[nets[column]] != driven[clock, column]:
                state.flips[counts[FLIPS]] = nets[column]
                counts[FLIPS] += 1
        if not _settle(wiring, state):
            return seen[:clock]
        seen[clock] = levels[watched]
        _sample(wiring, state)
    return seen


@inlined
def _settle(wiring: Wiring, state: State) -> bool:
    """Make the flips, and those that they cause in gates."""
    tables, outputs, first_register, starts, readers, reader_masks, _, _ = wiring
    levels, selections, _, listed, flips, unsettled, due, counts = state
    flipping, tail, waiting = int(counts[FLIPS]), int(counts[UNSETTLED]), int(counts[DUE])
    wrap = len(unsettled) - 1
    for head in range(MOST_VISITS * len(unsettled)):
        for flip in range(flipping):
            net = flips[flip]
            levels[net] ^= 1
            for place in range(starts[net], starts[net + 1]):
                reader = readers[place]
                selections[reader] ^= reader_masks[place]
                if listed[reader]:
                    continue
                listed[reader] = 1
                if reader < first_register:
                    unsettled[tail & wrap] = reader
                    tail += 1
                else:
                    due[waiting] = reader
                    waiting += 1
        if head == tail:
            counts[FLIPS], counts[UNSETTLED], counts[DUE] = 0, 0, waiting
            return True
        gate = unsettled[head & wrap]
        listed[gate], flips[0] = 0, outputs[gate]
        flipping = int(tables[gate] >> selections[gate] & 1 != levels[outputs[gate]])
    return False


@inlined
def _sample(wiring: Wiring, state: State) -> None:
    """A clock's edge: list what will flip, and write the memories."""
    tables, outputs, _, _, _, _, ports, pins = wiring
    levels, selections, contents, listed, flips, _, due, counts = state
    flipping = waiting = 0
    for place in range(counts[DUE]):
        element = due[place]
        listed[element] = 0
        if element < len(tables):
            flips[flipping] = outputs[element]
            flipping += int(tables[element] >> selections[element] & 1 != levels[outputs[element]])
            continue
        reader = 2 * (element - len(tables))
        writer = reader + 1
        source, target = (
            _word_at(ports, pins, levels, reader),
            _word_at(ports, pins, levels, writer),
        )
        writes = levels[ports[writer, ENABLE]]
        if levels[ports[reader, ENABLE]]:
            # A word that is read as it is written is undefined, so it is made wrong.
            wrong = writes & (source == target)
            for pin in range(ports[reader, DATA], ports[reader, END]):
                flips[flipping] = pins[pin, NET]
                bit = contents[source + pins[pin, OFFSET]] ^ wrong
                flipping += int(bit != levels[pins[pin, NET]])
        if writes:
            for pin in range(ports[writer, DATA], ports[writer, END]):
                if not levels[pins[pin, MASK]]:
                    contents[target + pins[pin, OFFSET]] = levels[pins[pin, NET]]
            listed[element], due[waiting] = 1, element
            waiting += 1
    counts[FLIPS], counts[DUE] = flipping, waiting


@inlined
def _word_at(ports: Indices, pins: Indices, levels: Levels, port: int) -> int:
    place = int(ports[port, BASE])
    for pin in range(ports[port, ADDRESS], ports[port, DATA]):
        place += pins[pin, OFFSET] * levels[pins[pin, NET]]
    return place
