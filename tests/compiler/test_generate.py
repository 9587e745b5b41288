import json
from pathlib import Path

from bench.designs import random_network
from xnorforge.compiler.design import compile_network
from xnorforge.compiler.plan import Plan
from xnorforge.model import native
from xnorforge.tools.cli import main


def test_generate_writes_the_same_bytes_each_time(tmp_path, capsys):
    network, model = random_network((67, 9, 3)), tmp_path / "model.npz"
    native.save(network, model)
    for folder in ("first", "second"):
        options = ["--cycles", "40", "-o", str(tmp_path / folder), "--json"]
        assert main(["generate", str(model), *options]) == 0
        facts = json.loads(capsys.readouterr().out)
    first, second = (
        {path.name: path.read_text() for path in (tmp_path / folder).iterdir()}
        for folder in ("first", "second")
    )
    assert first == second
    verilog = Path(facts["verilog"]).read_text()
    assert f"module {facts['top']}(" in verilog
    assert ".py" not in verilog
    assert facts["cycles_per_inference"] <= 40

    design = compile_network(network, Plan.from_dict(json.loads(first["report.json"])["plan"]))
    for name, words in design.roms[0].items():
        assert [int(line, 16) for line in first[f"{name}.hex"].split()] == words


def test_info_tells_where_a_network_fits(tmp_path, capsys):
    native.save(random_network((784, 256, 10)), tmp_path / "model.npz")
    assert main(["info", str(tmp_path / "model.npz"), "--json"]) == 0
    boards = json.loads(capsys.readouterr().out)["boards"]
    assert "memory is short" in boards["icestick"]["reason"]
    rates = [boards[name]["inferences_per_second"] for name in ("icebreaker", "ulx3s-25f")]
    assert 0 < rates[0] < rates[1]


def test_info_takes_a_target_and_keeps_the_chips_limits(tmp_path, capsys):
    native.save(random_network((784, 256, 256, 256, 10)), tmp_path / "model.npz")
    assert main(["info", str(tmp_path / "model.npz"), "--board", "icebreaker", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["boards"].values()
    assert row["sprams"]
    assert row["inferences_per_second"] * row["cycles_per_inference"] <= 0.97 * 70e6
    assert main(["info", str(tmp_path / "model.npz"), "--cycles", "200", "--json"]) == 0
    boards = json.loads(capsys.readouterr().out)["boards"]
    assert "out of reach" in boards["icebreaker"]["reason"]
    assert 100 < boards["ulx3s-25f"]["cycles_per_inference"] <= 200


def test_a_network_that_does_not_fit_leaves_no_files(tmp_path, capsys):
    native.save(random_network((784, 256, 10)), tmp_path / "model.npz")
    options = ["--board", "icestick", "-o", str(tmp_path / "out")]
    assert main(["generate", str(tmp_path / "model.npz"), *options]) == 1
    assert "does not fit" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
