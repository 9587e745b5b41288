import json
import logging
import shlex
from pathlib import Path

import pytest

from bench.designs import random_network
from xnorforge.base.errors import CheckError, InputError
from xnorforge.boards.catalog import BOARDS
from xnorforge.boards.flow import build as building
from xnorforge.boards.flow import fitting
from xnorforge.boards.flow.errors import NoFitError
from xnorforge.boards.flow.gates.check import MOST_SAMPLES
from xnorforge.boards.flow.options import BuildOptions
from xnorforge.boards.flow.packing import Packed
from xnorforge.boards.flow.routing import Routed
from xnorforge.boards.manifest import FORMAT, read_build
from xnorforge.compiler.planning import search
from xnorforge.compiler.planning.target import Target
from xnorforge.model import native, raw_feed


@pytest.fixture
def model(network, tmp_path):
    native.save(network, tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_the_verb_builds_and_a_second_run_needs_no_tool(
    command, built, model, tmp_path, monkeypatch
):
    first = built("icebreaker")
    monkeypatch.delattr(building, "synthesize")
    options = ["--board", "icebreaker", "--goal", "area", "--seeds", 1, "-o", tmp_path / "out"]
    status, facts = command("build", model, *options)
    again = read_build(tmp_path / "out")
    assert (status, facts["bitstream"]) == (0, str(again.bitstream))
    assert again.bitstream.read_bytes() == first.bitstream.read_bytes()
    assert facts["clock_mhz"] <= 0.97 * facts["fmax_mhz"]
    layout = again.deployment.layout
    assert facts["checked_answers"] == layout.warm_up_answers + layout.timed_answers + MOST_SAMPLES
    assert facts["luts"] > facts["ffs"] > 0
    assert (facts["placer"], facts["notes"]) == ("own", [])
    rate = facts["clock_mhz"] * 1e6 / again.deployment.cycles_per_inference
    assert facts["inferences_per_second"] == pytest.approx(rate)


def test_the_key_of_a_build_holds_the_code_that_makes_the_encoders_tables():
    assert Path(raw_feed.__file__).read_bytes() in building._code_and_tools()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--time-budget", "0"], "time budget is 0"),
        (["--time-budget", "nan"], "time budget is nan"),
        (["--seeds", "0"], "seeds is 0"),
        (["--margin", "-1"], "margin is -1%"),
        (["--margin", "some"], "margin is 'some'"),
        (["--baud", "8000000"], "--baud is 8000000"),
        (["--max-cells", "0"], "--max-cells is 0"),
        (["--cycles", "0"], "--cycles is 0"),
        (["--board", "zedboard"], "unknown board"),
        (["-o", f"{__file__}/out"], "cannot write"),
    ],
)
def test_bad_options_are_refused_before_any_work(command, model, tmp_path, options, complaint):
    status, facts = command("build", model, "--board", "icestick", "-o", tmp_path / "o", *options)
    assert status == 2
    assert complaint in facts["error"]
    assert not (tmp_path / "o").exists()


def test_a_pin_that_the_chip_lacks_is_bad_input(command, model, tmp_path):
    (tmp_path / "b.toml").write_text('like = "icestick"\nrx_pin = "999"')
    options = ["--board", tmp_path / "b.toml", "--goal", "area", "-o", tmp_path / "out"]
    status, facts = command("build", model, *options)
    assert status == 2
    assert "999" in facts["error"]


@pytest.fixture
def failing_router(monkeypatch, tmp_path):
    """The first design does not route. Gives the cycles of each design that is tried."""
    implement, tried = building._implement, []

    def fail_once(design, *others):
        tried.append(design.cycles_per_inference)
        if len(tried) == 1:
            raise NoFitError("the router is stuck")
        return implement(design, *others)

    monkeypatch.setattr(building, "_implement", fail_once)
    monkeypatch.setenv("XNORFORGE_CACHE", str(tmp_path / "cache"))
    return tried


def test_a_design_that_does_not_route_gives_way_to_a_smaller_one(failing_router, tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        build = building.build(
            random_network((200, 40, 5)), BOARDS["icestick"], tmp_path, None, BuildOptions(seeds=1)
        )
    assert (
        failing_router[0]
        < failing_router[1]
        == read_build(tmp_path).deployment.cycles_per_inference
    )
    assert build.facts["fill"] < 1
    assert "the router is stuck" in build.facts["notes"][0]
    assert "the planner chose a smaller one" in caplog.text


def test_a_missed_hold_time_is_never_shipped(monkeypatch, network, tmp_path):
    (tmp_path / "nextpnr.log").write_text("Warning: Hold/min time violation for clock 'clk':")
    monkeypatch.setattr(building, "synthesize", lambda *_: None)
    monkeypatch.setattr(fitting, "pack_for", lambda *_: Packed(tmp_path, "ice40", 1, 1))
    monkeypatch.setattr(fitting, "place_and_route", lambda *_: Routed(tmp_path, 1, 99, 1, 1, 1))
    with pytest.raises(CheckError, match=r"hold time.*no smaller one"):
        building.build(network, BOARDS["icestick"], tmp_path / "out", Target(goal="area"))
    assert not (tmp_path / "out").exists()


def test_the_margin_and_the_baud_rate_can_be_chosen(command, built, model, tmp_path):
    options = ["--board", "icebreaker", "--goal", "area", "--seeds", 1, "-o", tmp_path / "out"]
    _, facts = command("build", model, *options, "--margin", 20, "--baud", 115_200)
    assert 0.77 < facts["clock_mhz"] / facts["fmax_mhz"] <= 0.8
    assert facts["baud"] == read_build(tmp_path / "out").baud == 115_200


def test_max_cells_holds_even_if_the_estimate_is_low(monkeypatch, built, network, tmp_path):
    monkeypatch.setattr(search, "link_cells", lambda outline: 0)
    target = Target(goal="area", max_cells=built("icebreaker").facts["luts"] - 100)
    with pytest.raises(CheckError, match="--max-cells is"):
        building.build(network, BOARDS["icebreaker"], tmp_path, target)


def with_manifest(**changes):
    def edit(build):
        path = build.folder / "build.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda build: build.bitstream.write_bytes(b"other"), "xnorforge.bin has changed"),
        (lambda build: build.verilog.unlink(), "cannot read"),
        (
            lambda build: native.save(random_network((9, 2)), build.folder / "xnorforge.npz"),
            "npz has changed",
        ),
        (lambda build: (build.folder / "build.json").write_text("{"), "damaged"),
        (with_manifest(format=FORMAT + 1), "another version"),
        (with_manifest(plan=[]), "damaged"),
        (with_manifest(baud=0), "damaged"),
        (with_manifest(clock_hz=1e6), "damaged"),
    ],
)
def test_a_damaged_folder_is_refused(built, damage, complaint):
    build = built("icebreaker")
    damage(build)
    with pytest.raises(InputError, match=complaint):
        read_build(build.folder)


def test_an_outdated_folder_names_the_command_that_rebuilds_it(command, built):
    build = built("icebreaker")
    with_manifest(format=1)(build)
    model = build.folder / "xnorforge.npz"
    written = model.stat().st_mtime_ns
    status, facts = command("flash", build.folder)
    assert status == 2
    program, *arguments = shlex.split(facts["error"].partition("rebuild it: ")[2])
    assert (program, arguments[1]) == ("xnorforge", str(model))
    assert command(*arguments, "--goal", "area", "--seeds", 1)[0] == 0
    assert read_build(build.folder).clock_hz == build.clock_hz
    assert model.stat().st_mtime_ns == written


@pytest.mark.parametrize(
    "name", ["build.json", "report.html", "xnorforge_board.v", "xnorforge.npz"]
)
def test_a_file_of_the_users_is_replaced_only_by_force(command, built, model, tmp_path, name):
    built("icebreaker")
    (tmp_path / name).write_text("mine")
    options = ["--board", "icebreaker", "--goal", "area", "--seeds", 1, "-o", tmp_path]
    status, facts = command("build", model, *options)
    assert (status, (tmp_path / name).read_text()) == (2, "mine")
    assert f"{name} exists" in facts["error"]
    assert not (tmp_path / "xnorforge.bin").exists()
    assert command("build", model, *options, "--force")[0] == 0
    read_build(tmp_path)


def test_a_build_for_another_family_leaves_no_stale_bitstream(command, built, model):
    folder = built("ulx3s-25f").folder
    options = ["--board", "icebreaker", "--goal", "area", "--seeds", 1, "-o", folder]
    assert command("build", model, *options)[0] == 0
    assert [path.name for path in folder.glob("*.bi?")] == ["xnorforge.bin"]
