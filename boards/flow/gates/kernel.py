"""The simulator's inner loop, compiled by Numba. It visits only what has a changed input."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from xnorforge.boards.flow.gates.circuit import Levels

Indices = NDArray[np.int32]
Words = NDArray[np.int64]
# The columns of `Wiring.pins` and of `Wiring.ports`.
NET, OFFSET, MASK = range(3)
ENABLE, BASE, ADDRESS, DATA, END = range(5)
# Elements are marked in words of this many bits. Each power of two below that leaves its own
# remainder when divided by the prime, so a table finds a word's lowest mark.
WORD_BITS, PRIME = 32, 37
PLACE_OF_POWER = np.zeros(PRIME, np.int64)
PLACE_OF_POWER[2 ** np.arange(WORD_BITS) % PRIME] = range(WORD_BITS)

compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(error_model="numpy", forceinline=True)


class Wiring(NamedTuple):
    """Elements are the gates in order of dependence, then the registers, then the memories.

    The gates fill `gate_words` whole words of marks. A gate or a register drives its output with
    the bit of its table that its inputs select. Net n goes to the elements
    `readers[starts[n] : starts[n + 1]]`, each at the input in `reader_masks`. Memory k reads
    through port 2k and writes through port 2k + 1, whose pins lie in `pins`.
    """

    tables: Words
    outputs: NDArray[np.uint32]
    gate_words: int
    starts: NDArray[np.uint32]
    readers: NDArray[np.uint32]
    reader_masks: Levels
    ports: Indices
    pins: Indices


class State(NamedTuple):
    """`marks` has a bit for each element with a changed input. `contents` is the memories'."""

    levels: Levels
    selections: Levels
    contents: Levels
    marks: Words


@compiled
def run(wiring: Wiring, state: State, nets: Indices, driven: Levels, watched: Indices) -> Levels:
    """Drive `nets` with a row of `driven` for each clock, and give the levels of `watched`."""
    tables, outputs, gate_words, starts, readers, reader_masks, ports, pins = wiring
    levels, selections, contents, marks = state
    seen = np.empty((len(driven), len(watched)), np.uint8)
    flips = np.empty(len(levels), np.uint32)
    for clock in range(len(driven)):
        for column, net in enumerate(nets):
            if levels[net] != driven[clock, column]:
                _flip(net, levels, selections, marks, starts, readers, reader_masks)
        for word in range(gate_words):
            while marks[word]:
                gate = _take_lowest(marks, word)
                if tables[gate] >> selections[gate] & 1 != levels[outputs[gate]]:
                    _flip(outputs[gate], levels, selections, marks, starts, readers, reader_masks)
        for column, net in enumerate(watched):
            seen[clock, column] = levels[net]

        # At the clock's edge, everything is sampled before anything changes.
        count = 0
        for word in range(gate_words, len(marks)):
            written = 0
            while marks[word]:
                element = _take_lowest(marks, word)
                if element < len(tables):
                    flips[count] = net = outputs[element]
                    count += int(tables[element] >> selections[element] & 1 != levels[net])
                    continue
                reader = 2 * (element - len(tables))
                count = _access(reader, ports, pins, levels, contents, flips, count)
                written |= int(levels[ports[reader + 1, ENABLE]]) << element % WORD_BITS
            marks[word] = written
        for net in flips[:count]:
            _flip(net, levels, selections, marks, starts, readers, reader_masks)
    return seen


@inlined
def _take_lowest(marks: Words, word: int) -> int:
    lowest = marks[word] & -marks[word]
    marks[word] ^= lowest
    return int(word * WORD_BITS + PLACE_OF_POWER[np.uint32(lowest) % np.uint32(PRIME)])


@inlined
def _flip(
    net: int,
    levels: Levels,
    selections: Levels,
    marks: Words,
    starts: NDArray[np.uint32],
    readers: NDArray[np.uint32],
    reader_masks: Levels,
) -> None:
    levels[net] ^= 1
    for place in range(starts[net], starts[net + 1]):
        reader = readers[place]
        selections[reader] ^= reader_masks[place]
        marks[reader // WORD_BITS] |= 1 << reader % WORD_BITS


@inlined
def _access(
    reader: int,
    ports: Indices,
    pins: Indices,
    levels: Levels,
    contents: Levels,
    flips: NDArray[np.uint32],
    count: int,
) -> int:
    """Read and write a memory. The outputs that change join the `count` nets in `flips`."""
    writer = reader + 1
    source, target = _word_at(reader, ports, pins, levels), _word_at(writer, ports, pins, levels)
    writes = levels[ports[writer, ENABLE]]
    if levels[ports[reader, ENABLE]]:
        # A word that is read as it is written is undefined, so it is made wrong.
        wrong = writes & (source == target)
        for pin in range(ports[reader, DATA], ports[reader, END]):
            flips[count] = net = pins[pin, NET]
            count += int(contents[source + pins[pin, OFFSET]] ^ wrong != levels[net])
    if writes:
        for pin in range(ports[writer, DATA], ports[writer, END]):
            if not levels[pins[pin, MASK]]:
                contents[target + pins[pin, OFFSET]] = levels[pins[pin, NET]]
    return count


@inlined
def _word_at(port: int, ports: Indices, pins: Indices, levels: Levels) -> int:
    place = int(ports[port, BASE])
    for pin in range(ports[port, ADDRESS], ports[port, DATA]):
        place += pins[pin, OFFSET] * levels[pins[pin, NET]]
    return place
