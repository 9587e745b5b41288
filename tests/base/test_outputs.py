"""Nothing of the user's is replaced, by any verb."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import xnorforge
from bench.designs import random_codes, random_network
from xnorforge.base.errors import InputError
from xnorforge.base.outputs import write_outputs
from xnorforge.tools.cli import main
from xnorforge.tools.verbs import info

NETWORK = random_network((24, 9, 3))
TRAIN = ("train", "--hidden", 4, "--epochs", 1, "--data", "set.npz:x", "--labels", "set.npz:y")
GENERATE = ("generate", "model.npz", "--cycles", 50, "-o", ".")
WRITERS = {
    "train": (*TRAIN, "-o"),
    "convert": ("convert", "model.npz", "-o"),
    "construct": ("construct", "--table", "table.csv", "-o"),
    "predict": ("predict", "model.npz", "--data", "set.npz:x", "--out"),
}
COMMAND = [Path(sys.executable).with_name("xnorforge")]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    codes = random_codes(NETWORK, 40)
    xnorforge.save(NETWORK, "model.npz")
    np.savez("set.npz", x=codes, y=codes[:, 0])
    Path("table.csv").write_text("a,b\n0,1\n1,5\n")

    def run(*words):
        status = main([*map(str, words), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("verb", WRITERS)
def test_a_users_file_needs_force_and_our_own_does_not(run, verb):
    Path("out.npz").write_text("mine")
    status, facts = run(*WRITERS[verb], "out.npz")
    assert (status, Path("out.npz").read_text()) == (2, "mine")
    assert "--force" in facts["error"]
    assert run(*WRITERS[verb], "out.npz", "--force")[0] == 0
    assert run(*WRITERS[verb], "out.npz")[0] == 0
    Path("out.npz").write_text("mine again")
    assert run(*WRITERS[verb], "out.npz")[0] == 2


@pytest.mark.parametrize(
    "words",
    [
        (*WRITERS["train"], "set.npz"),
        (*WRITERS["train"], "link.npz"),
        (*WRITERS["convert"], "model.npz"),
        (*WRITERS["construct"], "table.csv"),
        (*WRITERS["predict"], "set.npz"),
        ("convert", "larq.split.json", "-o", "larq.split_weights.h5"),
        ("verify", "model.npz", "--cycles", 50, "--junit", "model.npz"),
        ("verify", "model.npz", "--cycles", 50, "--waveform", "model.npz"),
        ("generate", "top.v", "--cycles", 50, "--name", "top", "-o", "."),
    ],
)
def test_an_input_is_never_replaced(run, words):
    Path("link.npz").symlink_to("set.npz")
    shutil.copy("model.npz", "top.v")
    for file in (Path(__file__).parents[1] / "model/exports").glob("larq.split*"):
        shutil.copy(file, ".")
    before = contents()
    status, facts = run(*words, "--force")
    assert (status, contents()) == (2, before)
    assert "is one of the inputs" in facts["error"]


def test_generate_writes_nothing_if_one_file_is_the_users(run):
    files = [Path(name) for name in ("top.v", "top_tb.v", "report.json", "weights.hex")]
    for file in files:
        file.write_text("mine")
        before = contents()
        assert (run(*GENERATE, "--name", "top")[0], contents()) == (2, before), file
        file.unlink()
    for file in files:
        file.write_text("mine")
    assert run(*GENERATE, "--name", "top", "--force")[0] == 0
    with Path("top.v").open("a") as verilog:
        verilog.write("// my edit")
    assert run(*GENERATE, "--name", "top")[0] == 2


def test_a_folder_that_was_moved_still_knows_its_files(run):
    run(*GENERATE[:-1], "first")
    Path("first").rename("second")
    assert run(*GENERATE[:-1], "second")[0] == 0


@pytest.mark.parametrize("hashes", [{}, {"sha256": None}], ids=["missing", "damaged"])
def test_a_core_whose_report_has_no_hashes_needs_force_once(run, hashes):
    run(*GENERATE)
    report = json.loads(Path("report.json").read_text())
    del report["sha256"]
    Path("report.json").write_text(json.dumps(report | hashes))
    Path("weights.hex").write_text("0\n")
    assert [run(*GENERATE, *flags)[0] for flags in ([], ["--force"], [])] == [2, 0, 0]


def test_two_cores_share_a_folder_and_no_stale_file_stays(run):
    _, first = run(*GENERATE, "--name", "a", "--reloadable")
    before = contents()
    _, second = run(*GENERATE, "--name", "b", "--reloadable", "--board", "icestick")
    assert before.items() < contents().items()
    assert (first["report"], second["report"]) == ("report.json", "b_report.json")
    assert '"b_image.hex"' in Path("b_tb.v").read_text()
    assert {"b_image.hex", "b_ice40.v"} < contents().keys()
    run(*GENERATE, "--name", "b")
    assert before.items() < contents().items()
    assert not {"b_image.hex", "b_ice40.v"} & contents().keys()


def test_python_calls_keep_the_users_files_too(run):
    Path("mine").write_text("mine")
    design = xnorforge.compile_model(NETWORK, cycles=50)
    for call in (
        lambda: xnorforge.save(NETWORK, "mine"),
        lambda: xnorforge.write_junit("mine", "suite", {}),
        lambda: xnorforge.verify(design, waveform="mine"),
    ):
        with pytest.raises(InputError, match="--force"):
            call()
    assert Path("mine").read_text() == "mine"


def test_a_device_is_not_replaced_by_force(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a folder or a device"):
        write_outputs({tmp_path / "pipe": "text"}, force=True)


def test_a_full_disk_leaves_the_old_files_and_no_traceback(run):
    def allow_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    run(*WRITERS["predict"], "p.npy")
    before = contents()
    for words in ((*WRITERS["predict"], "p.npy"), GENERATE):
        done = subprocess.run(
            [*COMMAND, *map(str, words)],
            capture_output=True,
            text=True,
            preexec_fn=allow_small_files,
        )
        assert done.returncode
        assert done.stderr.startswith("error: ")
        assert contents() == before


def test_a_closed_pipe_or_a_full_device_gives_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    closed = subprocess.run([*COMMAND, "boards"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (closed.returncode, closed.stderr) == (141, "")
    with Path("/dev/full").open("w") as device:
        full = subprocess.run(
            [*COMMAND, "boards"], stdout=device, stderr=subprocess.PIPE, text=True
        )
    assert full.stderr == "error: cannot write the output: No space left on device\n"


def test_running_out_of_memory_is_an_error_like_any_other(run, monkeypatch):
    monkeypatch.setattr(info, "outlines_by_device", lambda *_: np.empty(1 << 60, np.uint8))
    status, facts = run("info", "model.npz")
    assert status == 1
    assert "out of memory" in facts["error"]


def test_the_version_is_the_packages():
    printed = subprocess.check_output([*COMMAND, "--version"], text=True)
    assert printed.split() == ["xnorforge", xnorforge.__version__]
