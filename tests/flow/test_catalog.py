from dataclasses import replace

import pytest

from xnorforge.base.errors import InputError
from xnorforge.boards.catalog import BOARDS, find_board

OWN = """
part = "iCE40UP5K"
package = "SG48"
clock_pin = "20"
clock_mhz = 12
rx_pin = "15"
tx_pin = "14"
"""


def board_file(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return find_board(tmp_path / "mine.toml")


def test_pins_come_from_amaranth_boards():
    icebreaker, versa = BOARDS["icebreaker"], BOARDS["versa-ecp5"]
    assert (icebreaker.clock_pin, icebreaker.rx_pin, icebreaker.tx_pin) == ("35", "6", "9")
    assert (versa.clock_pin, versa.clock_standard, versa.clock_mhz) == ("P3", "LVDS", 100)
    assert versa.chip.nextpnr_options == ["--um-45k", "--package=CABGA381", "--speed=8"]


def test_a_file_may_give_its_own_pins(tmp_path):
    board = board_file(tmp_path, OWN)
    assert (board.name, board.device.name, board.rx_pin) == ("mine", "up5k", "15")


def test_a_file_may_change_a_known_board(tmp_path):
    board = board_file(tmp_path, 'like = "ulx3s-85f"\nrx_pin = "B11"\nbauds = [921600]')
    assert board == replace(BOARDS["ulx3s-85f"], name="mine", rx_pin="B11", bauds=(921600,))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("part = ", "is not TOML"),
        ("", "part, package, clock_pin, clock_mhz, rx_pin, tx_pin must be given"),
        (OWN + "baud = 9600", "unknown key 'baud'"),
        (OWN + "bauds = []", "bauds is"),
        (OWN + 'programmer = "sh"', "programmer is 'sh'"),
        (OWN.replace('"15"', "15"), "rx_pin is 15, but must be a pin in quotes"),
        (OWN.replace('"15"', '"15\\nset_io tx 3"'), "rx_pin is"),
        (OWN.replace('"15"', '"14"'), "a pin is used twice"),
        (OWN.replace("= 12", "= nan"), "clock_mhz is nan"),
        ('like = ["icebreaker"]', "like is"),
        ('platform = "nothing.Platform"', "amaranth-boards has no platform"),
        ('platform = "tinyfpga_ax1.TinyFPGAAX1Platform"', "none of the chips.*generate --cycles"),
        ('platform = "arty_a7.ArtyA7_35Platform"', "none of the chips.*generate --cycles"),
        ('platform = "tang_nano_9k.TangNano9kPlatform"', "none of the chips.*generate --cycles"),
        (OWN.replace("iCE40UP5K", "xc7a35t"), "part is 'xc7a35t'.*generate --cycles"),
        ('platform = "orangecrab_r0_2.OrangeCrabR0_2Platform"', "rx_pin, tx_pin must be given"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, text, complaint):
    with pytest.raises(InputError, match=f"mine.toml.*{complaint}"):
        board_file(tmp_path, text)


def test_an_unknown_board_lists_the_known_ones():
    with pytest.raises(InputError, match=r"unknown board 'ulx3s'.*ulx3s-25f.*generate --cycles"):
        find_board("ulx3s")


def test_the_verb_lists_every_board(command):
    status, facts = command("boards")
    assert (status, [board["name"] for board in facts["boards"]]) == (0, list(BOARDS))
