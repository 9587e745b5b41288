"""Every kind of generated C builds for a Cortex-M0 with no library, and as C++."""

import re

import pytest

from tests.c import harness
from tests.c.networks import ENCODERS, SCALES, dense, image
from tests.c.test_link import BAUDS, build_of
from tests.programs import C_FLAGS
from xnorforge import AxiCore, compile_model
from xnorforge.base.programs import run
from xnorforge.boards.firmware import c_sources
from xnorforge.compiler.export.c.cores import core_sources
from xnorforge.compiler.export.wishbone import WishboneCore

M0 = ("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", *C_FLAGS)
DOUBLES = re.compile(r"__aeabi_(d[a-z0-9]+|u?[il]2d)")
NETWORKS = {
    "thermometer": dense(ENCODERS["thermometer"], *SCALES["falling"]),
    "zeros": dense(ENCODERS["zeros"], head="bits"),
    "exact": dense(ENCODERS["exact"]),
    "wide exact": dense(ENCODERS["wide exact"], *SCALES["falling"]),
    "raw": dense(ENCODERS["thermometer"]),
    "image": image(True, 3),
}
KINDS = {
    "axis": lambda design: core_sources(AxiCore(design, "xnorforge")),
    "wishbone": lambda design: core_sources(WishboneCore(design, "xnorforge")),
    **{link: lambda design, link=link: c_sources(build_of(design, link)) for link in BAUDS},
}


def sources_of(case, kind):
    options = {"reloadable": case in ("exact", "image"), "raw_inputs": case == "raw"}
    return KINDS[kind](compile_model(NETWORKS[case], cycles=2000, **options))


def undefined_symbols(folder, files, *flags):
    run([*M0, *flags, "-nostdlib", "-r", *files, "-o", "all.o"], folder)
    return run(["arm-none-eabi-nm", "--undefined-only", "-j", "all.o"], folder).split()


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        *(("thermometer", kind) for kind in ("spi", "wishbone")),
        *(("exact", kind) for kind in KINDS),
        *((case, "axis") for case in ("zeros", "wide exact", "image", "raw")),
    ],
)
def test_it_needs_nothing_but_the_compilers_doubles_and_those_only_for_arithmetic(
    case, kind, tmp_path
):
    files = harness.write(sources_of(case, kind), tmp_path)
    for level in ("-O0", "-Os", "-O3"):
        needed = undefined_symbols(tmp_path, files, level)
        assert all(map(DOUBLES.fullmatch, needed)), (level, needed)
        assert bool(needed) == (case in ("wide exact", "image"))


def test_a_call_of_memset_is_caught(tmp_path):
    sources = sources_of("image", "axis")
    plain = {name: text.replace("volatile uint8_t", "uint8_t") for name, text in sources.items()}
    assert "memset" in undefined_symbols(tmp_path, harness.write(plain, tmp_path), "-Os")


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_cpp_too_and_no_name_of_a_core_can_clash_with_its_own(kind, tmp_path):
    sources = sources_of("image", kind)
    flags = [flag.replace("c99", "c++11") for flag in M0]
    run([*flags, "-x", "c++", "-fsyntax-only", *harness.write(sources, tmp_path)], tmp_path)

    code = re.sub(r"/\*.*?\*/", "", "".join(sources.values()), flags=re.S)
    words = set(re.findall(r"[A-Za-z]\w*", code))
    public = {word for word in words if word.lower().startswith("xnorforge_")}
    endings = tuple(word[len("xnorforge") :] for word in public)
    assert [word for word in words - public if word.endswith(endings)] == []
