"""Whole builds with a second clock: SPI on an iCE40, and Ethernet on an ECP5."""

import copy
import json
import re
from collections import Counter
from dataclasses import replace

import pytest

from tests.link.bench import assert_computes
from xnorforge import build, connect
from xnorforge.base.errors import CheckError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow import build as building
from xnorforge.boards.flow import fitting
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.gates.check import check_netlist
from xnorforge.boards.flow.shell import pin_constraints
from xnorforge.boards.transports.ethernet import Ethernet
from xnorforge.compiler.estimate import link_cells
from xnorforge.model import native

IP = "192.0.2.7"
DELAY = re.compile(r"DEL_VALUE\s*\(\d+'d(\d+)\)")


def release_nothing(cell):
    cell["connections"].pop("OUTPUT_ENABLE", None)


def swap_halves(cell):
    wires = cell["connections"]
    if wires.get("RXDATA0") and wires.get("RXDATA1"):
        wires["RXDATA0"], wires["RXDATA1"] = wires["RXDATA1"], wires["RXDATA0"]


LINKS = {
    "spi": ("icebreaker", {}, "sck", 25, release_nothing, "drives MISO"),
    "ethernet": ("colorlight-5a-75b", {"ip": IP}, "rx_clk", 125, swap_halves, "no report came"),
}


@pytest.mark.usefixtures("fresh_build")
@pytest.mark.parametrize("link", LINKS)
def test_a_build_meets_both_clocks_and_is_checked(link, network, tmp_path, monkeypatch):
    board, choices, pin, mhz, damage, complaint = LINKS[link]
    checks, fittings, check, fit = [], [], building._check, fitting.Fitting.fit
    monkeypatch.setattr(building, "_check", lambda *given: checks.append(given) or check(*given))
    monkeypatch.setattr(fitting.Fitting, "fit", lambda f, p: fittings.append(f) or fit(f, p))

    made = build(network, board, tmp_path / "out", goal="area", seeds=1, link=link, **choices)
    facts, core = made.facts, made.deployment.recompiled()
    assert (facts["link"], facts["notes"]) == (link, [])
    assert facts["link_clocks_fmax_mhz"].keys() == {pin}
    assert facts["link_clocks_fmax_mhz"][pin] * 0.97 >= mhz
    cells, brams = made.transport.surcharge(made.board)
    estimated = core.estimate.luts + link_cells(core.outline) + cells
    assert facts["luts"] == pytest.approx(estimated, rel=0.1)
    assert facts["brams"] == core.estimate.brams + brams
    assert facts["link_description"] in (made.folder / "report.html").read_text()
    with connect(made.folder, "virtual") as accelerator:
        assert_computes(accelerator, 100)

    [(bitstream, _, *rest)] = checks
    netlist = copy.deepcopy(bitstream.netlist)
    for cell in netlist["cells"].values():
        damage(cell)
    with pytest.raises(CheckError, match=complaint):
        check_netlist(netlist, made.board.chip.family, *rest)
    with pytest.raises(NoFitError, match=f"the clock {pin} reaches"):
        replace(fittings[0], pin_clocks_mhz={pin: 1000})._search("own")


def test_each_boards_ethernet_has_its_pins_and_delays():
    link = Ethernet(IP)
    boards = [board for board in BOARDS.values() if link.suits(board)]
    assert len(boards) == 7
    delays = {board.name: Counter(DELAY.findall(link.library(board))) for board in boards}
    # In steps of 25 ps: five inputs, five outputs, and the clock that goes out.
    assert delays["colorlight-i5"] == {"80": 5, "0": 6}
    assert delays["ecpix5-85f"] == {"0": 10, "80": 1}
    assert all('"rx_clk"' in pin_constraints(board, link) for board in boards)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--board=colorlight-i5", "--link=ethernet"], "needs --ip"),
        (["--board=icebreaker", "--link=ethernet", f"--ip={IP}"], "no gigabit Ethernet"),
        (["--board=colorlight-i5", "--link=ethernet", f"--ip={IP}", "--max-brams=2"], "at least 3"),
        (["--board=colorlight-i5", f"--ip={IP}"], "--ip needs --link ethernet"),
        (["--board=colorlight-i5", "--link=spi"], "give --spi-pins"),
    ],
)
def test_a_link_that_cannot_be_is_refused_at_once(options, complaint, network, command, tmp_path):
    native.save(network, tmp_path / "model.npz")
    status, facts = command("build", tmp_path / "model.npz", *options, "-o", tmp_path / "out")
    assert status == 2
    assert complaint in json.dumps(facts)
    assert not (tmp_path / "out").exists()


def test_info_gives_each_links_rate_and_cost(network, command, tmp_path):
    native.save(network, tmp_path / "model.npz")
    _, facts = command("info", tmp_path / "model.npz", "--board=colorlight-i5")
    links = facts["boards"]["colorlight-i5"]["links"]
    # A sample is five bytes.
    rates = [links[name]["inferences_per_second"] for name in ("uart", "spi", "ethernet")]
    assert rates == pytest.approx([11_520 / 5, 3_125_000 / 5, 125e6 * 1472 / 1538 / 5])
    assert links["uart"]["luts"] < links["spi"]["luts"] < links["ethernet"]["luts"]
    assert [each["brams"] for each in links.values()] == [0, 0, 3]
