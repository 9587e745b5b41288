"""nextpnr's placer: by choice, and when ours jams."""

import json

import pytest

import xnorforge
from bench.designs import random_network
from xnorforge.base.errors import CheckError, InputError, ToolError
from xnorforge.boards.flow import build as building
from xnorforge.boards.flow import fitting, routing
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.model import native

QUICKLY = {"goal": "area", "seeds": 1}


@pytest.mark.parametrize("board", ["icebreaker", "ulx3s-25f"])
def test_nextpnr_places_a_whole_build(command, built, network, board, tmp_path, monkeypatch):
    ours = built(board).facts
    monkeypatch.delattr(routing, "_placed")
    native.save(network, tmp_path / "model.npz")
    options = ["--board", board, "--goal", "area", "--seeds", 1, "-o", tmp_path / "out"]
    status, facts = command("build", tmp_path / "model.npz", *options, "--placer", "nextpnr")
    assert (status, facts["placer"], facts["notes"]) == (0, "nextpnr", [])
    assert facts["checked_answers"] == ours["checked_answers"]
    assert facts["luts"] >= ours["luts"]


def test_an_unknown_placer_is_refused(network, tmp_path):
    with pytest.raises(InputError, match="the placer is 'vpr', but must be own or nextpnr"):
        xnorforge.build(network, "icebreaker", tmp_path, placer="vpr")


def giving_up(*arguments):
    raise NoFitError("its carry chains do not fit among the tiles")


def two_cells_on_one_site(*arguments, placed=routing._placed):
    design = json.loads(placed(*arguments))
    cells = design["modules"]["top"]["cells"].values()
    first, *_, last = (cell["attributes"] for cell in cells if cell["type"] == "ICESTORM_LC")
    last["BEL"] = first["BEL"]
    return json.dumps(design).encode()


@pytest.fixture(scope="module")
def cache_of_jams(tmp_path_factory):
    """Holds no layout of our placer's, so each planted jam is met."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def unbuilt(cache_of_jams, monkeypatch, request):
    """Each test makes its own build, but shares the tools' work with the others."""
    monkeypatch.setenv("XNORFORGE_CACHE", str(cache_of_jams))
    monkeypatch.setattr(building, "_code_and_tools", lambda: [request.node.name])


@pytest.mark.parametrize(
    ("jam", "cause"), [(giving_up, "chains do not fit"), (two_cells_on_one_site, "nextpnr says")]
)
def test_a_jam_gives_the_same_design_to_nextpnr(
    unbuilt, network, jam, cause, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(routing, "_placed", jam)
    facts = xnorforge.build(network, "icestick", tmp_path, **QUICKLY).facts
    assert (facts["placer"], facts["fill"]) == ("nextpnr", 1)
    (note,) = facts["notes"]
    assert cause in note
    assert note in caplog.text


def test_both_placers_are_tried_before_the_design_shrinks(unbuilt, network, tmp_path, monkeypatch):
    tried = []

    def stuck(*arguments):
        tried.append(arguments[-1])
        raise NoFitError("the router is stuck")

    monkeypatch.setattr(fitting, "place_and_route", stuck)
    with pytest.raises(CheckError, match="stuck; with nextpnr's placer, the router is stuck"):
        xnorforge.build(network, "icestick", tmp_path, **QUICKLY)
    assert tried[:2] == ["own", "nextpnr"]


def test_a_design_too_large_without_our_passes_shrinks_until_it_fits(tmp_path, monkeypatch, caplog):
    def stop(*arguments):
        raise ToolError("a design has reached the placer")

    monkeypatch.setattr(fitting, "search_seeds", stop)
    with pytest.raises(ToolError, match="reached the placer"):
        xnorforge.build(random_network((200, 40, 5)), "icestick", tmp_path, placer="nextpnr")
    assert "cells and the chip has 1,280); trying fill" in caplog.text
