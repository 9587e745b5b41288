"""The boards that we know, and users' own board files."""

import tomllib
from importlib.resources import files
from pathlib import Path

from xnorforge.base.errors import InputError
from xnorforge.base.outputs import note_input
from xnorforge.boards.catalog.board import OTHER_CHIPS, Board, Table, board_from_table
from xnorforge.boards.catalog.chip import KNOWN_CHIPS

_TABLES = tomllib.loads(files(__package__).joinpath("catalog.toml").read_text("utf-8"))


def _inherit(table: Table, place: str) -> Table:
    """Fill a table in from the catalog's board that it is `like`."""
    own = dict(table)
    like = own.pop("like", None)
    if like is None:
        return own
    if str(like) not in _TABLES:
        raise InputError(f"{place}: like is {like!r}, but must be one of {', '.join(_TABLES)}")
    return {**_inherit(_TABLES[like], place), **own}


def _board(name: str, table: Table, place: str) -> Board:
    return board_from_table({"name": name, **_inherit(table, place)}, place)


BOARDS = {name: _board(name, table, name) for name, table in _TABLES.items()}


def find_board(name: str | Path) -> Board:
    """A board from the catalog, or from a TOML file."""
    if board := BOARDS.get(str(name).lower()):
        return board
    path = Path(name)
    if path.suffix != ".toml":
        raise InputError(
            f"unknown board {str(name)!r}; give one of {', '.join(BOARDS)}, or a .toml board file "
            f"for another board with {KNOWN_CHIPS}. {OTHER_CHIPS}."
        )
    note_input(path)
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML: {error}") from error
    return _board(path.stem, table, str(path))
