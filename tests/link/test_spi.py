"""The SPI link on the virtual board's pins, and its options."""

from contextlib import closing, contextmanager

import numpy as np
import periphery
import pytest

from tests.link import bench
from xnorforge.base.errors import CheckError, InputError, ToolError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow.shell import pin_constraints
from xnorforge.boards.host.accelerator import Accelerator
from xnorforge.boards.host.payloads import sample_bytes
from xnorforge.boards.host.spi import SpiLine
from xnorforge.boards.transports import make_transport
from xnorforge.boards.transports.spi import FASTEST_BAUD, Spi
from xnorforge.sim.virtual import spi
from xnorforge.sim.virtual.board import VirtualBoard

BOARD = BOARDS["icebreaker"]


@contextmanager
def running(case, clock_hz=bench.CLOCK_HZ, baud=FASTEST_BAUD):
    """The board, and a line before its SPI controller in which faults can be planted."""
    program = bench.program(case, "spi")
    with closing(VirtualBoard(program, spi.arguments(clock_hz, baud))) as simulator:
        wires = bench.DirectLine(simulator, baud / 8, np.random.default_rng(0))

        def swap(data):
            wires.write(data)
            return wires.read(wait=False)

        yield Accelerator(bench.deployment(case), clock_hz, SpiLine("SPI", baud, swap)), wires


@pytest.mark.parametrize("case", ["reloadable", "values", "tiny"])
@pytest.mark.parametrize("clock_hz", [FASTEST_BAUD, bench.CLOCK_HZ, 204_170_000])
def test_answers_and_the_self_test_at_any_ratio_of_the_clocks(case, clock_hz):
    with running(case, clock_hz) as (board, _):
        for samples in (1, 7, 1200):
            bench.assert_computes(board, samples, seed=samples)
        assert board.self_test().passed
        bench.assert_computes(board, 5)
        assert board.faults == 0


def test_samples_fill_the_wire():
    samples = 3000
    with running("quick") as (board, wires):
        bench.assert_computes(board, samples)
        assert samples * sample_bytes(board.deployment.ports) > 0.96 * wires.counts["out"]
        assert board.faults == 0


def test_faults_are_recovered_from():
    rng = np.random.default_rng(1)
    with running("reloadable") as (board, wires):
        for trial in range(210):
            kind, way = bench.FAULTS[trial % (len(bench.FAULTS) - 1)]
            wires.plant(kind, way, int(rng.integers(300)))
            while wires.faults:
                bench.assert_computes(board, rng.integers(1, 40), trial)
        assert board.faults > 100


@pytest.mark.parametrize("level", [0, 0xFF])
def test_a_bus_with_no_board_gives_an_error(level):
    line = SpiLine("SPI", FASTEST_BAUD, lambda data: bytes([level]) * len(data))
    with pytest.raises(ToolError, match="failed 5 times"):
        Accelerator(bench.deployment("tiny"), bench.CLOCK_HZ, line).self_test()


def test_a_linux_host_uses_its_spi_device(monkeypatch, tmp_path):
    with pytest.raises(InputError, match=r"--port, such as /dev/spidev0\.0"):
        Spi().open(BOARD, FASTEST_BAUD, None)
    with pytest.raises(ToolError, match=r"absent.*No such file"):
        Spi().open(BOARD, FASTEST_BAUD, str(tmp_path / "absent")).__enter__()

    with running("tiny") as (direct, wires):

        class Device(periphery.SPI):
            def _open(self, path, mode, max_speed, bit_order, bits_per_word, extra_flags):
                assert (path, mode, max_speed, bit_order) == ("spi", 0, FASTEST_BAUD, "msb")

            def transfer(self, data):
                assert len(data) <= 4096  # the size of Linux's buffer
                return wires.board.transfer(data)

        monkeypatch.setattr(periphery, "SPI", Device)
        with Spi().open(BOARD, FASTEST_BAUD, "spi") as line:
            bench.assert_computes(Accelerator(direct.deployment, bench.CLOCK_HZ, line), 9000)


def test_the_user_chooses_the_pins():
    chosen = make_transport("spi", spi_pins="SCK=31, cs=43,miso=34,mosi=38")
    assert "set_io -pullup yes cs 43\nset_io -pullup no mosi 38" in pin_constraints(BOARD, chosen)
    assert chosen.describe(BOARD, FASTEST_BAUD).endswith("SCK 31, CS 43, MOSI 38, MISO 34")


@pytest.mark.parametrize(
    ("board", "pins", "complaint"),
    [
        ("pico-ice", None, "no usual pins for SPI; give --spi-pins sck=PIN"),
        ("icebreaker", "sck=31,cs=43,miso=34", "must have the form"),
        ("icebreaker", "sck=31,cs=43,miso=34,mosi=38,cs=2", "must have the form"),
        ("icebreaker", "sck=31,cs=43,miso=34,mosi=38\nset_io x 2", "must have the form"),
        ("icebreaker", "sck=31,cs=43,miso=34,mosi=34", "pin 34 .* both mosi and miso"),
        ("icebreaker", "sck=35,cs=43,miso=34,mosi=38", "both oscillator and sck"),
    ],
)
def test_bad_pins_are_refused(board, pins, complaint):
    with pytest.raises(InputError, match=complaint):
        pin_constraints(BOARDS[board], Spi(pins))


def test_bad_rates_and_options_are_refused():
    with pytest.raises(InputError, match="SPI takes from"):
        Spi().allowed_bauds(BOARD, FASTEST_BAUD + 1)
    with pytest.raises(CheckError, match="--baud 24000000 or less"):
        Spi().choose_baud(24e6, [FASTEST_BAUD])
    with pytest.raises(InputError, match="--spi-pins needs --link spi"):
        make_transport("uart", spi_pins="sck=1")
    with pytest.raises(InputError, match="must be one of uart, spi"):
        make_transport("usb")
