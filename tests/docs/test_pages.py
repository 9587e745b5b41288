"""The README and the tutorials, run as a reader would run them.

A page's `sh` and `python` blocks run in order, in a folder that starts with a small model and its
data. A block under `<!-- not run: REASON -->` is only parsed. A `c` block that begins with a
comment on its file's name is saved under that name.
"""

import ast
import logging
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import xnorforge
from tests.programs import simulators
from xnorforge.boards.flow import build as building
from xnorforge.boards.flow import search
from xnorforge.compiler.planning.planner import choose_plan
from xnorforge.model import example
from xnorforge.tools.cli import main, make_parser

ROOT = Path(__file__).parents[2]
EXPORTS = ROOT / "tests/model/exports"
ALL_PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
RUN = [
    "README.md",
    "tutorial-brevitas.md",
    "tutorial-cnn.md",
    "tutorial-csv.md",
    "tutorial-microcontroller.md",
    "core.md",
    "c.md",
    "wishbone.md",
    "raw-inputs.md",
    "ci.md",
    "python.md",
    "importers.md",
    "architecture.md",
]
BLOCK = re.compile(r"^(<!-- not run: .+? -->\n)?```(\w+)\n(.*?)^```$", re.M | re.S)
C_FILE = re.compile(r"/\* (\w+\.c)\b")


def commands(block):
    lines = block.replace("\\\n", "").splitlines()
    return [line for line in lines if shlex.split(line, comments=True)]


def run_page(text):
    """Gives the number of commands and Python blocks that ran."""
    names, count = {}, 0
    for not_run, language, block in BLOCK.findall(text):
        if language == "python" and not not_run:
            exec(block, names)
            count += 1
        elif language == "sh" and not not_run:
            for command in commands(block):
                run_command(command)
                count += 1
        elif language == "c" and (file := C_FILE.match(block)):
            Path(file[1]).write_text(block)
    return count


def run_command(command):
    program, *arguments = shlex.split(command, comments=True)
    if program == "xnorforge":
        assert main(arguments) == 0, command
    elif program == "cd":
        os.chdir(*arguments)
    else:
        subprocess.run(command, shell=True, env=simulators(), check=True)


def quick_to_route(network, target, fill=1.0):
    return choose_plan(network, target, fill if target.cycles or target.goal else fill / 3)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    for export, model, data in (("binary", "model", ""), ("cnn", "cnn", "test_")):
        shutil.copy(EXPORTS / f"brevitas_{export}.script.onnx", tmp_path / f"{model}.onnx")
        recorded = np.load(EXPORTS / f"brevitas_{export}.npz")
        np.save(tmp_path / f"{data}images.npy", np.rint(recorded["x"] * 255).astype(np.uint8))
        np.save(tmp_path / f"{data}labels.npy", recorded["scores"].argmax(axis=1))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(search, "MOST_SEEDS", 1)
    monkeypatch.setattr(building, "choose_plan", quick_to_route)
    yield
    logging.getLogger("xnorforge").handlers.clear()  # they write to this test's captured stream


@pytest.mark.parametrize("page", [p for p in ALL_PAGES if p.name in RUN], ids=lambda p: p.name)
def test_a_page_runs(page, reader, capsys):
    text = page.read_text()
    assert run_page(text) or page.name == "README.md"
    if page.name.startswith("tutorial"):
        printed = capsys.readouterr().out
        assert all(block in printed for _, kind, block in BLOCK.findall(text) if kind == "text")


def test_the_cores_first_command_suits_mnist(reader):
    shutil.copy(example.MODEL, "model.onnx")
    (_, _, block), *_ = BLOCK.findall((ROOT / "docs/core.md").read_text())
    run_command(commands(block)[0])
    assert Path("core/digits.v").exists()


def test_a_wrong_command_or_call_fails_a_page(reader):
    with pytest.raises(AssertionError, match="absent"):
        run_page("```sh\nxnorforge info absent.onnx\n```")
    with pytest.raises(ImportError):
        run_page("```python\nfrom xnorforge import absent\n```")


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_every_pages_options_imports_and_links_exist(page):
    text = page.read_text()
    for _, language, block in BLOCK.findall(text):
        if language == "python":
            for node in ast.parse(block).body:
                if isinstance(node, ast.ImportFrom) and node.module.startswith("xnorforge"):
                    exec(ast.unparse(node), {})
        elif language in ("sh", "yaml"):
            for line in re.findall(r"(?:^|run: )xnorforge (.*)", block.replace("\\\n", ""), re.M):
                arguments = shlex.split(line, comments=True)
                make_parser(arguments[0]).parse_args(arguments)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / target).exists(), target


def test_every_name_of_the_api_works_and_is_documented():
    page = (ROOT / "docs/python.md").read_text() + (ROOT / "docs/core.md").read_text()
    typed = re.findall(r" as (\w+)$", (ROOT / "api/__init__.py").read_text(), re.M)
    assert sorted(typed) == dir(xnorforge)
    for name in typed:
        assert getattr(xnorforge, name)
        assert re.search(rf"\b{name}\b", page), name
