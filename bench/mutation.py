"""Plants one fault at a time in a copy of the package, and runs the test that should catch it."""

import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from xnorforge.base.errors import CheckError, InputError
from xnorforge.base.programs import ProgramError, run

FAILED = "failed with status 1:"  # pytest's status when a test fails, and not when it cannot run


def mutation_rows() -> Iterator[dict[str, str]]:
    """Run this in a checkout that has the test extra installed."""
    table = tomllib.loads(files(__package__).joinpath("mutants.toml").read_text("utf-8"))
    if not Path("tests").is_dir():
        raise InputError("the mutation run needs the tests; start it in a checkout")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        shutil.copytree(".typing/xnorforge", copy / "xnorforge")
        for folder in ("bench", "tests"):
            shutil.copytree(folder, copy / folder)
        if not _passes(copy, list(table["tests"].values())):
            raise CheckError("the tests fail with no fault planted")
        survivors = 0
        for file, mutants in table["mutants"].items():
            for mutant in mutants:
                caught = _is_caught(copy, file, mutant, table["tests"][mutant["test"]])
                survivors += not caught
                result = "caught" if caught else "SURVIVED"
                yield {
                    "file": file,
                    "fault": mutant["fault"],
                    "test": mutant["test"],
                    "result": result,
                }
    if survivors:
        raise CheckError(f"{survivors} faults survived")


def _is_caught(copy: Path, file: str, mutant: Mapping[str, str], test: str) -> bool:
    path = copy / "xnorforge" / file
    source = path.read_text("utf-8")
    if source.count(mutant["right"]) != 1:
        raise InputError(f"{file} must hold {mutant['right']!r} once; update mutants.toml")
    try:
        _rewrite(path, source.replace(mutant["right"], mutant["wrong"]))
        return not _passes(copy, [test])
    finally:
        _rewrite(path, source)


def _rewrite(path: Path, source: str) -> None:
    if path.suffix == ".py":
        compile(source, path, "exec")  # a fault that is mere bad syntax would prove nothing
    path.write_text(source, "utf-8")
    # Python trusts a compiled file whose source has the same size and second.
    for stale in path.parent.glob(f"__pycache__/{path.stem}.*"):
        stale.unlink()


def _passes(copy: Path, tests: Sequence[str]) -> bool:
    command = [sys.executable, "-m", "pytest", "-x", "--tb=no", *tests]
    try:
        run(command, copy, {**os.environ, "PYTHONPATH": str(copy)})
    except ProgramError as error:
        if FAILED not in str(error):
            raise
        return False
    return True
