"""The ways to reach a board. docs/extending.md says how to add one."""

from dataclasses import fields
from typing import Any

from xnorforge.base.errors import InputError
from xnorforge.boards.transports.ethernet import Ethernet
from xnorforge.boards.transports.spi import Spi
from xnorforge.boards.transports.transport import Transport as Transport
from xnorforge.boards.transports.uart import Uart

TRANSPORTS: dict[str, type[Transport]] = {kind.name: kind for kind in (Uart, Spi, Ethernet)}
DEFAULT_TRANSPORT: Transport = Uart()


def make_transport(link: str = DEFAULT_TRANSPORT.name, **choices: Any) -> Transport:
    """Choices that are None were not made."""
    if link not in TRANSPORTS:
        raise InputError(f"the link is {link!r}, but must be one of {', '.join(TRANSPORTS)}")
    made = {name: str(choice) for name, choice in choices.items() if choice is not None}
    for owner, kind in TRANSPORTS.items():
        for field in fields(kind):
            if field.name in made and owner != link:
                raise InputError(f"--{field.name.replace('_', '-')} needs --link {owner}")
    return TRANSPORTS[link](**made)
