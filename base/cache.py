"""Folders that are slow to make, kept under the hash of everything that went into them."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from xnorforge.base.errors import ToolError
from xnorforge.base.files import as_bytes

SEAL = ".seal"


def cache_root() -> Path:
    return Path(os.environ.get("XNORFORGE_CACHE") or user_cache_path("xnorforge")).resolve()


def cached(kind: str, key: Sequence[str | bytes], make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills for this key. Callers only read it.

    `make` works in a draft that is then renamed, so it must not record its own path. One
    process makes an entry while the others wait, and an entry that has changed is made again.
    """
    entry = cache_root() / kind / _digest(key)[:32]
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if not _intact(entry):
                _remake(entry, make)
    except OSError as error:
        raise ToolError(
            f"cannot use the cache in {cache_root()}: {error}. "
            "XNORFORGE_CACHE names another folder."
        ) from error
    return entry


def _remake(entry: Path, make: Callable[[Path], None]) -> None:
    for leftover in (entry, *entry.parent.glob(f"{entry.name}.draft*")):
        shutil.rmtree(leftover, ignore_errors=True)
    draft = Path(tempfile.mkdtemp(prefix=f"{entry.name}.draft", dir=entry.parent))
    try:
        make(draft)
        (draft / SEAL).write_bytes(_seal(draft, entry.name))
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _intact(entry: Path) -> bool:
    try:
        return (entry / SEAL).read_bytes() == _seal(entry, entry.name)
    except OSError:
        return False


def _seal(folder: Path, name: str) -> bytes:
    parts: list[str | bytes] = [name]
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path != folder / SEAL:
            with path.open("rb") as file:
                contents = hashlib.file_digest(file, "sha256").digest()
            parts += [path.relative_to(folder).as_posix(), str(os.access(path, os.X_OK)), contents]
    return _digest(parts).encode()


def _digest(parts: Sequence[str | bytes]) -> str:
    whole = hashlib.sha256()
    for part in parts:
        whole.update(hashlib.sha256(as_bytes(part)).digest())
    return whole.hexdigest()
