"""The host's end of a transport."""

from abc import ABC, abstractmethod


class Line(ABC):
    """Carries bytes both ways, and may lose or damage them. If it breaks it raises `ToolError`."""

    #: What messages call it.
    name: str
    #: The most that it can bring to the protocol, in each direction.
    bytes_per_second: float
    #: How many seconds late the board may be.
    patience: float
    #: Whether the board can hold requests back, so that samples need no waits between them.
    has_flow_control = False
    #: The bytes that may wait on the board before the protocol gets them.
    buffer_bytes = 0
    #: Frames are sent this far ahead of their reports: three times an FTDI bridge's latency timer.
    window_seconds = 0.05
    #: The most for one write. Its replies fit in half of a serial driver's buffer.
    write_bytes = 2048
    #: Shorter frames would cost a fast line too much of the host's time.
    shortest_frame_bytes = 0

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def read(self, wait: bool) -> bytes:
        """All that has come. If that is nothing, `wait` for some as long as `patience` lasts."""

    def discard_unsent(self) -> None:  # noqa: B027
        """Forget what was written and has not left yet, if the line has such a buffer."""
