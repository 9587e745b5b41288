"""Compiling Verilog and a C++ driver into a program, once for each content."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from xnorforge.base.cache import cached
from xnorforge.base.programs import run
from xnorforge.sim.toolchain import environment, verilator_version

PROGRAM = "Vtop"
COMPILED_SUFFIXES = (".v", ".sv", ".vlt", ".cpp")
# The C++ compiler's time grows faster than a function's length, so functions are kept short.
# Files are kept long, as each one reads the header with all of the design's signals.
VERILATOR_FLAGS = (
    *("--cc", "--exe", "--prefix", PROGRAM, "-Mdir", ".", "--no-timing"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--x-assign", "0", "--x-initial", "0"),
    *("--output-split", "1000000", "--output-split-cfuncs", "300"),
)
MAKE = ("make", "-f", f"{PROGRAM}.mk", "-f", "runtime.mk", "OPT_FAST=-Og", "OPT_GLOBAL=-O0")
# Reading Verilator's header is most of a small design's time, so GCC gets it precompiled. Clang
# would refuse one from another folder, and a large design's files have one of their own.
RUNTIME_FILES = {
    "runtime.h": '#include "verilated.h"\n',
    "runtime.mk": f"""
runtime: $(VK_GLOBAL_OBJS)
ifeq ($(CFG_GCH_IF_CLANG),)
runtime: runtime.h.gch
$(VK_USER_OBJS) {PROGRAM}__ALL.o: CPPFLAGS += -include runtime.h
endif
runtime.h.gch:
\t$(CXX) $(OPT_FAST) $(CXXFLAGS) $(CPPFLAGS) -x c++-header runtime.h -o $@
""",
}


def compile_simulator(sources: Mapping[str, str], top: str, flags: Sequence[str] = ()) -> Path:
    """The program for `sources` (file name -> text), in which the design's class is `Vtop`.

    `flags` go to Verilator after ours. Sources that are not Verilog or C++ can be included.
    """
    env = environment()
    tools = [str(verilator_version(env)), *VERILATOR_FLAGS, *MAKE, *flags]
    tools += RUNTIME_FILES.values()

    def make(entry: Path) -> None:
        # make refuses a folder with a space in its path, as the cache's may have.
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for name, text in {**sources, **RUNTIME_FILES}.items():
                (folder / name).write_text(text, encoding="utf-8")
            files = [name for name in sources if name.endswith(COMPILED_SUFFIXES)]
            run(["verilator", *VERILATOR_FLAGS, "--top-module", top, *flags, *files], folder, env)
            _add_runtime(folder, env, tools)
            run([*MAKE, f"-j{os.cpu_count() or 1}"], folder, env)
            shutil.copy(folder / PROGRAM, entry)

    contents = [part for source in sorted(sources.items()) for part in source]
    return cached("simulator", [*tools, top, *contents], make) / PROGRAM


def _add_runtime(folder: Path, env: Mapping[str, str], tools: Sequence[str]) -> None:
    """Verilator's library takes longer to compile than a small design, so designs share it."""

    def make(entry: Path) -> None:
        run([*MAKE, f"-j{os.cpu_count() or 1}", "runtime"], folder, env)
        for compiled in (*folder.glob("verilated*.o"), *folder.glob("*.gch")):
            shutil.move(compiled, entry)

    program = str(shutil.which("verilator", path=env["PATH"]))
    entry = cached("verilator-runtime", [program, *tools], make)
    # make takes an object that is older than its makefile for outdated, so those are copied.
    for compiled in entry.glob("*.o"):
        shutil.copy(compiled, folder)
    for header in entry.glob("*.gch"):
        (folder / header.name).symlink_to(header)
