"""Writing where the user asked, without replacing anything of theirs.

A file may be replaced if we wrote it. Some files say so themselves. For the rest, such as a
`.npy` of answers, the user's state folder keeps the hash of what we last wrote at each path.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_state_path

from xnorforge.base.errors import InputError
from xnorforge.base.files import as_bytes, replacing, write_file

#: Tells from a file's contents that we wrote it.
Recogniser = Callable[[Path], bool]

MARK_WITHIN = 1 << 13  # bytes from a file's start

_inputs = ContextVar[set[Path]]("inputs")


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Within this, no file that was given to `note_input` is replaced, even by force."""
    token = _inputs.set(set())
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: Path) -> None:
    _inputs.get(set()).add(path)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def contents_hash(contents: bytes | str) -> str:
    return hashlib.sha256(as_bytes(contents)).hexdigest()


def marked_with(mark: bytes) -> Recogniser:
    """For a kind of file that has `mark` near its start."""

    def recognise(path: Path) -> bool:
        with path.open("rb") as file:
            return mark in file.read(MARK_WITHIN)

    return recognise


def require_writable(path: Path, force: bool, recognise: Recogniser | None = None) -> None:
    """Refuse a place that `writing` would refuse. Call it before any long work."""
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for a forbidden folder)
        folder = next(each for each in path.absolute().parents if os.path.lexists(each))
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"cannot write {path}: {folder} is not a folder that you may write in")
    elif not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device; name a file")
    elif _is_input(path):
        raise InputError(f"{path} is one of the inputs; write to another place")
    elif not (force or _is_ours(path, recognise)):
        raise InputError(
            f"{path} exists, and is not as xnorforge wrote it; "
            "write to another place, or give --force to replace it"
        )


@contextmanager
def writing(path: Path, force: bool, recognise: Recogniser | None = None) -> Iterator[BinaryIO]:
    """Like `replacing`, for a place that the user chose."""
    require_writable(path, force, recognise)
    with replacing(path) as file:
        yield file
    # Without the record, the worst that happens is a call for --force.
    with suppress(InputError):
        write_file(_record_of(path), file_hash(path))


def write_outputs(
    files: Mapping[Path, bytes | str],
    force: bool,
    recognise: Recogniser | None = None,
    outdated: Iterable[Path] = (),
) -> None:
    """Write all the files or none, in order, and remove the `outdated` ones that are ours."""
    stale = [p for p in outdated if p not in files and _is_ours(p, recognise) and not _is_input(p)]
    # All the drafts are whole before the first is renamed.
    with ExitStack() as drafts:
        for path, contents in reversed(list(files.items())):
            draft = drafts.enter_context(writing(path, force, recognise))
            draft.write(as_bytes(contents))
            draft.flush()
    for path in stale:
        path.unlink(missing_ok=True)


def _is_input(path: Path) -> bool:
    return any(each.exists() and path.samefile(each) for each in _inputs.get(set()))


def _is_ours(path: Path, recognise: Recogniser | None) -> bool:
    with suppress(OSError):
        # An empty file, as from mktemp, holds nothing to lose.
        if path.stat().st_size == 0 or (recognise and recognise(path)):
            return True
        return _record_of(path).read_text() == file_hash(path)
    return False


def _record_of(path: Path) -> Path:
    return user_state_path("xnorforge") / "written" / contents_hash(os.fsencode(path.resolve()))
