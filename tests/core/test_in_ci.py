"""`verify` as a CI job meets it: result files, cancellation and a shared cache."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil

from bench.designs import random_network
from xnorforge import save, write_junit
from xnorforge.tools.cli import main

XNORFORGE = Path(sys.executable).with_name("xnorforge")
BREVITAS = Path(__file__).parents[1] / "model/exports/brevitas_binary.script.onnx"


def results(path):
    cases = ElementTree.parse(path).iter("testcase")
    return {case.get("name"): case.findtext("failure") for case in cases}


def test_junit_and_a_waveform(tmp_path):
    junit, waveform = tmp_path / "junit.xml", tmp_path / "wave.vcd"
    options = ["--cycles", "1", "--junit", str(junit), "--waveform", str(waveform)]
    assert main(["verify", str(BREVITAS), *options]) == 0
    assert results(junit) == dict.fromkeys(["source", "answers", "timing", "handshakes"])
    dump = waveform.read_text()
    code = re.search(r"\$var wire +1 (\S+) m_axis_tvalid ", dump)[1]
    assert dump.splitlines().count(f"1{code}") > 5

    assert main(["verify", str(tmp_path / "absent.onnx"), *options]) == 2
    assert "absent.onnx" in results(junit)["run"]


def test_any_text_stays_text_in_junit(tmp_path):
    write_junit(tmp_path / "junit.xml", "a\0b", {"source": ["layer <b>\x1b]]> & é"]})
    assert results(tmp_path / "junit.xml") == {"source": "layer <b>\\x1b]]> & é"}


def compiler_started_by(job):
    """All the job's processes, once the C++ compiler is among them."""
    while job.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(job.pid).children(recursive=True)
            if len(family) > 2 and "make" in family[0].name():
                return family
        time.sleep(0.01)
    raise AssertionError(job.communicate())


def test_cancelled_killed_and_simultaneous_runs(tmp_path):
    # A name of its own keeps this design out of the cache that earlier runs filled.
    name = f"net{os.urandom(6).hex()}"
    save(random_network((8, 3)), tmp_path / "model.npz")

    def start(junit):
        options = ["--cycles", "1", "--name", name, "--junit", junit]
        return subprocess.Popen(
            [XNORFORGE, "verify", "model.npz", *options],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # A suite that runs in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    for stop in (signal.SIGINT, signal.SIGTERM):
        job = start("junit.xml")
        family = compiler_started_by(job)
        job.send_signal(stop)
        assert job.communicate()[0].endswith("interrupted\n")
        assert job.returncode == 130
        _, left = psutil.wait_procs(family, timeout=1)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)

    job = start("junit.xml")
    family = compiler_started_by(job)
    job.kill()
    job.communicate()
    for orphan in family:
        with suppress(psutil.NoSuchProcess):
            orphan.kill()
    assert results(tmp_path / "junit.xml") == {"run": "verify did not finish"}

    for job in [start("first.xml"), start("second.xml")]:
        assert " 0 mismatches" in job.communicate()[0]
        assert job.returncode == 0
