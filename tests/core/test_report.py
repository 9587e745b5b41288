from dataclasses import replace
from html.parser import HTMLParser

import pytest

from bench.designs import TERNARY, random_network
from xnorforge import BOARDS, compile_model
from xnorforge.boards.deployment import Deployment
from xnorforge.boards.manifest import Build
from xnorforge.tools.report import REPORT, write_report

HOSTILE = ("<script>alert(1)</script>", '"><img src=x>', "{{ 7 * 7 }}")
FACTS = {
    "luts": 1234,
    "ffs": 987,
    "brams": 0,
    "clock_mhz": 50.0,
    "fmax_mhz": 62.5,
    "ceiling_mhz": 185,
    "margin": 0.03,
    "inferences_per_second": 1e6,
    "link_inferences_per_second": 1e4,
    "link_clocks_fmax_mhz": {},
    "seed": 1,
    "seeds_tried": 1,
    "notes": ["<b>a note</b>"],
    "tools": "",
}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("target", "form", "bottlenecks"),
    [({"goal": "area"}, "engine", 1), ({"cycles": 3}, "streamed", 1), ({}, "unrolled", 0)],
)
def test_the_report_stands_alone_and_names_stay_text(target, form, bottlenecks, tmp_path):
    network = random_network((96, 16, 3))
    network = replace(network, head=replace(network.head, names=HOSTILE))
    design = compile_model(network, "icebreaker", **target)
    assert design.plan.stages[0].kind == form
    board = replace(BOARDS["icebreaker"], name="</title><iframe>")
    write_report(Build(tmp_path, board, Deployment.of(design), 50e6, 1_000_000, FACTS))

    page = Page((tmp_path / REPORT).read_text("utf-8"))
    assert all(name in page.text for name in (*HOSTILE, board.name, "<b>a note</b>"))
    assert not {"script", "img", "iframe", "link"} & {tag for tag, _ in page.tags}
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)
    assert all(figure in page.text for figure in ("1,234", "4.00 ns", "100 times slower"))
    circles = [attributes.get("class") for tag, attributes in page.tags if tag == "circle"]
    assert circles.count("chosen") == 1 < len(circles)
    assert sum("bottleneck" in a.get("class", "") for _, a in page.tags) == bottlenecks


def test_the_report_gives_each_layers_bits(tmp_path):
    network = random_network((40, 12, 3), bits=4, weight_bits=[3, 1], levels=TERNARY)
    deployment = Deployment.of(compile_model(network, "icebreaker", cycles=400))
    write_report(Build(tmp_path, BOARDS["icebreaker"], deployment, 50e6, 1_000_000, FACTS))
    text = Page((tmp_path / REPORT).read_text("utf-8")).text
    assert "40 x 12, 3-bit weights on 4-bit inputs" in text
    assert "12 x 3, 1-bit weights on 2-bit inputs" in text
