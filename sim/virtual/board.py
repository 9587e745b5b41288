"""Compiling and running the simulator of a board, whatever its transport."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

from xnorforge.base.errors import ToolError
from xnorforge.boards.host.line import Line
from xnorforge.boards.manifest import Build
from xnorforge.sim.verilator import compile_simulator

RESET = b"\xff" * 4
#: A simulated board is thousands of times slower than a real one.
PATIENCE_SECONDS = 600.0


class Bridge(NamedTuple):
    """What joins a transport's pins to the host.

    `header` is the C++ that board.cpp describes, and takes `arguments(clock_hz, baud)`.
    `open(board, build)` gives the host's line, and closes the board with it.
    """

    header: Traversable
    arguments: Callable[[float, int], Sequence[float]]
    open: Callable[["VirtualBoard", Build], AbstractContextManager[Line]]


def compile_board(sources: Mapping[str, str], top: str, header: Traversable) -> Path:
    """The simulator of any Verilog with `clk`, `rst` and the ports that a bridge's header uses."""
    parts = {"board.cpp": files(__package__) / "board.cpp", "bridge.h": header}
    driver = {name: part.read_text(encoding="utf-8") for name, part in parts.items()}
    return compile_simulator({**sources, **driver}, top)


class VirtualBoard:
    """A running simulator. `clocks` is the time that has passed on the board."""

    def __init__(self, program: Path, arguments: Sequence[float]) -> None:
        self.clocks = 0
        self._process = subprocess.Popen(
            [program, *map(str, arguments)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def transfer(self, data: bytes) -> bytes:
        """Send bytes back to back. Gives those that the board sent in the same time."""
        return self._ask(len(data).to_bytes(4, "little") + data)

    def reset(self) -> bytes:
        return self._ask(RESET)

    def stop(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.stop()
        with suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)

    def _ask(self, message: bytes) -> bytes:
        requests, replies = self._process.stdin, self._process.stdout
        if requests and replies:
            with suppress(BrokenPipeError):
                requests.write(message)
                requests.flush()
                if numbers := replies.read(8):
                    self.clocks += int.from_bytes(numbers[:4], "little")
                    return replies.read(int.from_bytes(numbers[4:], "little"))
        raise ToolError("the virtual board has stopped")
