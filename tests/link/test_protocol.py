"""The parts of the protocol that need no simulator."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.host.frames import Request, escape
from xnorforge.boards.transports import TRANSPORTS
from xnorforge.hw.link.format import Layout, Mode

UART = TRANSPORTS["uart"]()
FT2232H = [3_000_000, 12_000_000, 6_000_000]


@given(st.lists(st.tuples(st.sampled_from([0, 1, 0x6A, 0xEA, 0xFF]), st.integers(0, 3))))
def test_escape(pairs):
    expected = b"".join(
        (b"\x6a\xea" if byte == 0x6A else bytes([byte])) + b"\x6a\x00" * waits
        for byte, waits in pairs
    )
    assert escape(bytes(byte for byte, _ in pairs), [waits for _, waits in pairs]) == expected


def test_the_frame_in_the_docs():
    layout = Layout(bytes(6), 8, 16, 4, False, 8, 8)
    frame, crc = Request(Mode.SAMPLES, b"\x6a\x0f").encode(7, layout)
    assert frame.hex(" ") == "6a 40 07 00 00 00 6a 42 6a ea 0f 6a 50" + " 6a 00" * 12
    state = 0xFFFFFFFF
    for part in ("40 07 00 00 00", "42 6a 0f", "50"):
        for bit in [0, *(byte >> n & 1 for byte in bytes.fromhex(part) for n in range(8))]:
            state = state >> 1 ^ 0xEDB88320 * ((state ^ bit) & 1)
    assert crc == state


@pytest.mark.parametrize(
    ("clock_mhz", "baud"), [(90, 12_000_000), (60, 12_000_000), (59, 6_000_000), (16, 3_000_000)]
)
def test_the_highest_rate_is_chosen(clock_mhz, baud):
    assert UART.choose_baud(clock_mhz * 1e6, FT2232H) == baud


@pytest.mark.parametrize(("clock_mhz", "bauds"), [(12, FT2232H), (250, [9600])])
def test_rates_out_of_reach(clock_mhz, bauds):
    with pytest.raises(CheckError, match="none of the baud rates"):
        UART.choose_baud(clock_mhz * 1e6, bauds)


@pytest.mark.parametrize(("host", "fastest"), [("linux", 12_000_000), ("darwin", 3_000_000)])
def test_the_default_rate_is_one_that_the_host_can_open(monkeypatch, host, fastest):
    monkeypatch.setattr(sys, "platform", host)
    assert max(UART.allowed_bauds(BOARDS["icebreaker"])) == fastest
    assert UART.allowed_bauds(BOARDS["icebreaker"], 12_000_000) == (12_000_000,)


@pytest.mark.parametrize(("board", "baud"), [("ulx3s-25f", 921_600), ("colorlight-i5", 2_000_000)])
def test_a_rate_that_the_bridge_may_make_is_allowed(board, baud):
    assert UART.allowed_bauds(BOARDS[board], baud) == (baud,)


@pytest.mark.parametrize(
    ("board", "baud"), [("ulx3s-25f", 12_000_000), ("icebreaker", 8_000_000), ("icesugar", 0)]
)
def test_a_rate_that_it_cannot_is_refused(board, baud):
    with pytest.raises(InputError, match=f"--baud is {baud}, but {board} takes"):
        UART.allowed_bauds(BOARDS[board], baud)
