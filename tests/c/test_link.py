"""The C driver of a build, against the virtual board."""

import ctypes
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.c.harness import Driver, pointer
from tests.link import bench
from tests.link.test_pixels import design_of
from xnorforge import BOARDS, compile_model, predict
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.firmware import c_sources
from xnorforge.boards.manifest import Build
from xnorforge.boards.transports import make_transport
from xnorforge.model import example
from xnorforge.model.pictures import telling_images
from xnorforge.sim.virtual import BRIDGES
from xnorforge.sim.virtual.board import VirtualBoard

TRANSFER = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3, ctypes.c_size_t)
BAUDS = {"uart": bench.BAUD, "spi": 25_000_000}


def build_of(design, link):
    board, transport = BOARDS["icebreaker"], make_transport(link)
    return Build(Path(), board, Deployment.of(design), bench.CLOCK_HZ, BAUDS[link], {}, transport)


def impatient(build):
    """The waits that allow for a USB bridge would take long to simulate."""
    sources, driver = c_sources(build), "xnorforge_driver.c"
    return sources | {driver: "#define XNORFORGE_PATIENCE 64u\n" + sources[driver]}


class Firmware(Driver):
    """Replies reach it `lag` bytes late. After a "kill" its transfers fail until it opens again."""

    def __init__(self, build, line, lag):
        sources = c_sources(build) if lag else impatient(build)
        super().__init__(sources, build.network, TRANSFER(self.carry))
        self.line, self.lag, self.late = line, lag, []
        self.has_buffer = build.transport.name == "uart"

    def carry(self, _, out, into, count):
        try:
            self.line.write(ctypes.string_at(out, count))
        except bench.Killed:
            return -1
        now = self.line.counts["out"]
        self.late += [(now + self.lag, byte) for byte in self.line.read(wait=False)]
        heard = bytes(byte for due, byte in self.late[:count] if due <= now)
        del self.late[: len(heard) if self.has_buffer else None]
        ctypes.memmove(into, heard, len(heard))
        return len(heard)


@contextmanager
def running(design, link, simulator=None, lag=0):
    arguments = BRIDGES[link].arguments(bench.CLOCK_HZ, BAUDS[link])
    program = simulator or bench.program_of(design, link)
    with closing(VirtualBoard(program, arguments)) as board:
        line = bench.DirectLine(board, None, np.random.default_rng(0))
        yield Firmware(build_of(design, link), line, lag)


@pytest.mark.parametrize(
    ("case", "link"),
    [(case, "uart") for case in ("reloadable", "slow")]
    + [(case, "spi") for case in ("reloadable", "values", "tiny")],
)
def test_it_equals_predict_with_no_fault(case, link):
    with running(bench.design(case), link) as firmware:
        assert firmware.open() == "OK"
        for samples in (1, 7, 60 if case == "slow" else 500):
            firmware.assert_computes(bench.data_for(case, samples, samples))
        features = bench.data_for(case, 1).astype(np.float32)
        answer = np.zeros((1, firmware.answer_bytes), np.uint8)
        assert firmware.ask("predict", pointer(features), pointer(answer)) == "OK"
        np.testing.assert_array_equal(firmware.decode(answer), predict(firmware.network, features))
        features[0, -1] = np.nan
        assert firmware.ask("predict", pointer(features), pointer(answer)) == "NOT_FINITE"
        assert firmware.faults == 0


def test_images_go_at_the_pace_of_a_core_that_is_slower_than_the_line():
    design = design_of("one bit, slower than the line")
    with running(design, "uart") as firmware:
        assert firmware.open() == "OK"
        firmware.assert_computes(telling_images(design.network, 40))
        assert firmware.faults == 0
        assert firmware.line.board.clocks < 1.2 * 40 * design.cycles_per_inference


@pytest.mark.parametrize(
    ("case", "link"), [("values", "spi"), ("reloadable", "spi"), ("small", "uart")]
)
def test_no_fault_gives_a_wrong_answer(case, link):
    random, noticed = np.random.default_rng(1), 0
    with running(bench.design(case), link) as firmware:
        assert firmware.open() == "OK"
        for trial in range(120):
            kind, way = bench.FAULTS[trial % len(bench.FAULTS)]
            firmware.line.plant(kind, way, int(random.integers(300 if way == "out" else 120)))
            while firmware.line.faults:
                data = bench.data_for(case, random.integers(1, 40), trial)
                status, answers = firmware.run(data)
                if status == "TRANSFER_FAILED" and kind == "kill":
                    noticed += firmware.faults
                    assert firmware.open() == "OK"
                    status, answers = firmware.run(data)
                assert status == "OK"
                np.testing.assert_array_equal(answers, predict(firmware.network, data))
        assert noticed > 30


@pytest.mark.parametrize("link", BAUDS)
def test_weights_are_loaded_once_and_a_damaged_load_is_done_again(link):
    design = bench.design("reloadable")
    with running(design, link) as firmware:
        firmware.line.plant("flip", "out", 100)
        assert (firmware.open(), firmware.faults) == ("OK", 1)
        firmware.assert_computes(bench.data_for("reloadable", 30))
        sent = firmware.line.counts["out"]
        assert firmware.open() == "OK"
        assert firmware.line.counts["out"] - sent < len(design.image)

        other = np.frombuffer(design.image_for(bench.OTHER_WEIGHTS), np.uint8)
        assert firmware.ask("load", pointer(other)) == "OK"
        firmware.network = bench.OTHER_WEIGHTS
        firmware.assert_computes(bench.data_for("reloadable", 30))


@pytest.mark.parametrize("link", BAUDS)
@pytest.mark.parametrize(("ours", "theirs"), [("values", "reloadable"), ("reloadable", "values")])
def test_another_design_is_refused(ours, theirs, link):
    with running(bench.design(ours), link, bench.program(theirs, link)) as firmware:
        assert (firmware.open(), firmware.faults) == ("WRONG_DESIGN", 5)
        assert firmware.run(bench.data_for(ours, 3))[0] == "WRONG_DESIGN"


@pytest.mark.parametrize("link", BAUDS)
@pytest.mark.parametrize(
    ("level", "excess", "status"),
    [(0x00, 0, "NO_REPLY"), (0xFF, 0, "NO_REPLY"), (0xFF, 1, "TRANSFER_FAILED")],
)
def test_a_dead_line_or_a_wrong_count_ends_in_an_error(link, level, excess, status):
    def stuck(_, out, into, count):
        ctypes.memset(into, level, count)
        return count + excess

    build = build_of(bench.design("small"), link)
    assert Driver(c_sources(build), build.network, TRANSFER(stuck)).open() == status


def test_replies_may_lie_in_a_uarts_buffers():
    with running(bench.design("values"), "uart", lag=1000) as firmware:
        assert firmware.open() == "OK"
        firmware.assert_computes(bench.data_for("values", 100))
        assert firmware.faults == 0


def test_a_core_that_does_not_keep_up_gets_more_waits():
    with running(bench.design("small"), "uart", bench.throttled_program()) as firmware:
        assert firmware.open() == "OK"
        firmware.assert_computes(bench.data_for("small", 50))
        assert firmware.faults > 0


def test_mnist_takes_few_enough_bytes_for_25000_inferences_a_second_over_spi():
    design, images = (
        compile_model(example.network(), "icebreaker", cycles=400),
        example.samples()[0],
    )
    with running(design, "spi") as firmware:
        assert firmware.open() == "OK"
        firmware.assert_computes(images[:200].reshape(200, -1))
        assert firmware.faults == 0
        assert firmware.line.counts["out"] / 200 < BAUDS["spi"] / 8 / 25_000


def test_an_ethernet_build_has_an_encoder_and_no_driver():
    ethernet = make_transport("ethernet", ip="192.0.2.7")
    build = replace(build_of(bench.design("small"), "uart"), transport=ethernet)
    assert list(c_sources(build)) == ["xnorforge_model.h", "xnorforge_model.c"]
    for each in (build, build_of(bench.design("small"), "spi")):
        assert [path.name for path in each.c_sources] == list(c_sources(each))
