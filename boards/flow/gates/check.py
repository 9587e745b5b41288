"""Holding the netlist that a bitstream is written from against the golden model."""

from collections.abc import Callable
from typing import Any

from xnorforge.base.errors import CheckError, XnorforgeError
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.flow.gates.ethernet import EthernetNetlistLine
from xnorforge.boards.flow.gates.line import NetlistLine, RoutedChip
from xnorforge.boards.flow.gates.spi import SpiNetlistLine
from xnorforge.boards.flow.gates.uart import UartLine
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.session import Session
from xnorforge.boards.transports import Transport
from xnorforge.compiler.export.vectors import varied_codes

# Each takes the chip, the transport, the clock in Hz and the baud rate.
LINES: dict[str, Callable[[RoutedChip, Any, float, float], NetlistLine]] = {
    "uart": UartLine,
    "spi": SpiNetlistLine,
    "ethernet": EthernetNetlistLine,
}
# More samples meet more faults, and a large design pays for each in seconds.
MOST_SAMPLES, FEWEST_SAMPLES = 48, 8
# Cells times clocks, for all the samples: some seconds of simulation.
MOST_WORK = 400_000_000


def check_netlist(
    module: dict[str, Any],
    family: str,
    deployment: Deployment,
    clock_hz: float,
    transport: Transport,
    baud: int,
) -> int:
    """Run the self-test and some samples through the pins. Gives the number of answers checked."""
    affordable = MOST_WORK // (len(module["cells"]) * deployment.latency_cycles)
    samples = max(FEWEST_SAMPLES, min(MOST_SAMPLES, affordable))
    try:
        line = LINES[transport.name](RoutedChip(module, family), transport, clock_hz, baud)
        return _check(line, deployment, clock_hz, samples)
    except XnorforgeError as error:
        raise CheckError(
            f"the routed netlist does not work in simulation: {error.__cause__ or error}. "
            "Nothing was written. This is a fault in xnorforge or its tools, not in your model; "
            "another --cycles or --goal may avoid it."
        ) from error


def _check(line: NetlistLine, deployment: Deployment, clock_hz: float, count: int) -> int:
    Session(line, deployment.layout).restart()
    # At the real rate, nearly every clock would only wait for the line.
    line.hurry()
    board = Accelerator(deployment, clock_hz, line)
    test = board.self_test()
    if not test.passed:
        raise CheckError("the self-test's checksum or its count of clocks is wrong")
    network, feed = deployment.network, deployment.feed
    inputs = feed.examples(varied_codes(network, count))
    wrong = (board.evaluate(inputs) != feed.evaluate(network, inputs)).any(axis=1)
    if wrong.any():
        raise CheckError(f"{wrong.sum()} of {count} answers differ from the golden model's")
    return test.samples + count
