"""A folder of generated cores: which files in it are whose."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from xnorforge.base.outputs import contents_hash, file_hash, require_writable, write_outputs

REPORT = "report.json"


class CoreFolder:
    """The place of the core `name` in a folder. Its report lists its files, with their hashes."""

    def __init__(self, path: Path, name: str, force: bool) -> None:
        self.path, self.force = path, force
        first, later = _read_report(path / REPORT), _read_report(path / f"{name}_{REPORT}")
        is_first = not later and (not first or first["top"] == name)
        self._prefix = "" if is_first else f"{name}_"
        self._hashes: dict[str, str] = (first if is_first else later).get("sha256", {})

    def own(self, file: str) -> str:
        """The folder's first core has the plain names, and the others have their name in front."""
        return self._prefix + file

    def require_writable(self, files: Iterable[str]) -> None:
        for file in (*files, self.own(REPORT)):
            require_writable(self.path / file, self.force, self._is_ours)

    def write(self, files: Mapping[str, str], report: Mapping[str, Any]) -> None:
        """Replace what this core had here before."""
        hashes = {file: contents_hash(text) for file, text in files.items()}
        listing = json.dumps({**report, "sha256": hashes}, indent=2) + "\n"
        texts = {
            self.path / file: text for file, text in {**files, self.own(REPORT): listing}.items()
        }
        outdated = [path for path in self.path.glob("*") if path.name in self._hashes]
        write_outputs(texts, self.force, self._is_ours, outdated)

    def _is_ours(self, path: Path) -> bool:
        if path.name == self.own(REPORT):
            return bool(_read_report(path))
        return self._hashes.get(path.name) == file_hash(path)


def _read_report(path: Path) -> dict[str, Any]:
    """Empty unless the file is one of our reports."""
    with suppress(OSError, TypeError, ValueError):
        report = dict(json.loads(path.read_bytes()))
        if {"top", "model_sha256"} <= report.keys():
            return report | {"sha256": dict(report.get("sha256", {}))}
    return {}
