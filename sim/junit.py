"""JUnit XML, which CI services show as test results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from xnorforge.base.outputs import marked_with, write_outputs

is_results_file = marked_with(b'errors="0" name="xnorforge">')


def write_junit(
    path: Path | str, suite: str, checks: Mapping[str, Sequence[str]], *, force: bool = False
) -> None:
    """A test case for each check, which fails if it has faults."""
    failures = sum(map(bool, checks.values()))
    counts = {"tests": str(len(checks)), "failures": str(failures), "errors": "0"}
    root, suite = ElementTree.Element("testsuites", counts, name="xnorforge"), _printable(suite)
    cases = ElementTree.SubElement(root, "testsuite", counts, name=suite)
    for name, faults in checks.items():
        case = ElementTree.SubElement(cases, "testcase", classname=suite, name=name)
        if faults:
            failure = ElementTree.SubElement(case, "failure", message=_printable(faults[0]))
            failure.text = "\n".join(map(_printable, faults))
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"
    write_outputs({Path(path): text}, force, is_results_file)


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
