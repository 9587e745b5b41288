"""report.html: one page about a build, which needs no other file, no script and no network."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from xnorforge.base.outputs import marked_with, require_writable, write_outputs
from xnorforge.boards.manifest import Build
from xnorforge.boards.transports import TRANSPORTS
from xnorforge.boards.transports.figures import every_link
from xnorforge.model.description import layer_lines
from xnorforge.model.native import fingerprint
from xnorforge.tools.report.figures import pipeline, resources
from xnorforge.tools.report.tradeoff import tradeoff

REPORT = "report.html"
_is_report = marked_with(b"<code>xnorforge infer DIR --self-test</code>")


def require_writable_report(folder: Path, force: bool) -> None:
    require_writable(folder / REPORT, force, _is_report)


def write_report(build: Build, force: bool = False) -> None:
    design = build.deployment.recompiled()
    links = every_link(build.board, design.outline, design.ports)
    pages = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["whole"] = "{:,.0f}".format
    page = pages.get_template("page.html.j2").render(
        facts=build.facts,
        board=build.board,
        network=build.network,
        layers=layer_lines(build.network),
        design=design,
        model_hash=fingerprint(build.network).hex(),
        stages=pipeline(design),
        resources=resources(design, build.facts, links[build.transport.name]),
        links={TRANSPORTS[name].title: figures for name, figures in links.items()},
        link=build.transport,
        link_description=build.transport.describe(build.board, build.baud),
        chart=tradeoff(design, build.clock_hz, build.transport.surcharge(build.board)),
    )
    write_outputs({build.folder / REPORT: page}, force, _is_report)
