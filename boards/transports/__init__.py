"""The ways to reach a board. docs/extending.md says how to add one."""

from xnorforge.boards.transports.transport import Transport
from xnorforge.boards.transports.uart import Uart

TRANSPORTS: dict[str, Transport] = {"uart": Uart()}
DEFAULT_TRANSPORT = "uart"
