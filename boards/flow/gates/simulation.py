"""A circuit as the arrays that the kernel runs on."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from xnorforge.base.errors import CheckError
from xnorforge.boards.flow.gates.circuit import LOW, Circuit, Gate, Levels, Pin
from xnorforge.boards.flow.gates.kernel import WORD_BITS, State, Wiring, run


class Simulation:
    """A circuit, from the moment that the chip is configured."""

    def __init__(self, circuit: Circuit) -> None:
        gates, memories = _in_order(circuit.gates), circuit.memories
        gates += [Gate(0, (), LOW)] * (-len(gates) % WORD_BITS)
        gate_words = len(gates) // WORD_BITS
        gates += circuit.registers
        loads = [(net, k, 1 << n) for k, g in enumerate(gates) for n, net in enumerate(g.inputs)]
        ports, pins, base = list[tuple[int, ...]](), list[Pin](), 0
        for element, (contents, reader, writer) in enumerate(memories, len(gates)):
            for enable, address, data in (reader, writer):
                ends = np.cumsum([len(pins), len(address), len(data)])
                ports.append((enable, base, *ends))
                pins += [*address, *data]
            base += len(contents)
            heeded = [*reader.address, *writer.address, *writer.data]
            inputs = {reader.enable, writer.enable, *(n for p in heeded for n in (p.net, p.mask))}
            loads += [(net, element, 0) for net in inputs]
        nets, readers, masks = np.array(sorted(loads), np.int32).T

        levels = np.zeros(circuit.new_net(), np.uint8)
        levels[circuit.high_at_start] = 1
        elements = len(gates) + len(memories)
        self._wiring = Wiring(
            np.array([gate.table % (1 << 64) for gate in gates], np.uint64).view(np.int64),
            np.array([gate.output for gate in gates], np.uint32),
            gate_words,
            np.searchsorted(nets, np.arange(len(levels) + 1)).astype(np.uint32),
            readers.astype(np.uint32),
            masks.astype(np.uint8),
            np.array(ports, np.int32).reshape(-1, 5),
            np.array(pins, np.int32).reshape(-1, 3),
        )
        from_each_word_on = range(elements, 0, -WORD_BITS)
        self._state = State(
            levels,
            np.bincount(readers, masks * levels[nets], elements).astype(np.uint8),
            np.concatenate([np.empty(0, np.uint8), *(memory.contents for memory in memories)]),
            np.array([(1 << min(count, WORD_BITS)) - 1 for count in from_each_word_on], np.int64),
        )

    def run(self, nets: Sequence[int], driven: Levels, watched: Sequence[int]) -> Levels:
        """Drive `nets` with a row of `driven` for each clock, and give the levels of `watched`."""
        inputs, outputs = np.array(nets, np.int32), np.array(watched, np.int32)
        return run(self._wiring, self._state, inputs, driven, outputs)


def _in_order(gates: Sequence[Gate]) -> list[Gate]:
    """Each after those that drive its inputs."""
    drivers = {gate.output: gate for gate in gates}
    order = TopologicalSorter({gate.output: gate.inputs for gate in gates}).static_order()
    try:
        return [drivers[net] for net in order if net in drivers]
    except CycleError:
        raise CheckError("its logic has a loop") from None
