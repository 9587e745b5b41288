"""Programs that only the tests need, which come from conda-forge as Verilator does."""

import os
import shutil
import sysconfig
from pathlib import Path

from xnorforge.base.programs import run
from xnorforge.sim import toolchain

ICARUS = toolchain.Package("iverilog", "13_0", "Icarus Verilog", "Put iverilog on PATH")
YOSYS = toolchain.Package("yosys", "0.69", "Yosys's ABC (400 MB)", "Leave out tests/formal")
# The generated C must pass these.
C_FLAGS = ("-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror")


def _fetch(package, lack):
    prefix = toolchain.fetched_prefix().with_name(f"{package.name}-{package.version}")
    return toolchain.fetch(package, prefix, lack) / "bin"


def find_icarus():
    found = shutil.which("iverilog")
    return Path(found) if found else _fetch(ICARUS, "there is no iverilog on PATH") / "iverilog"


def fetch_abc():
    """Never the one on PATH: Debian 12's is too old for SymbiYosys."""
    return _fetch(YOSYS, "YoWASP has no ABC that SymbiYosys can call") / "yosys-abc"


def with_path(env, *folders):
    """`env`, with `folders` and this Python's scripts first on its PATH."""
    first = [*map(str, folders), sysconfig.get_path("scripts")]
    return {**env, "PATH": os.pathsep.join([*first, env["PATH"]])}


def simulators():
    """An environment with Icarus and Verilator."""
    env = toolchain.environment()
    return with_path(env, *env["PATH"].split(os.pathsep)[:1], find_icarus().parent)


def icarus(folder, *arguments):
    """What a simulation prints. It must compile with no warnings."""
    compiler = find_icarus()
    assert run([compiler, "-o", "tb", *arguments], folder) == ""
    return run([compiler.with_name("vvp"), "tb"], folder)
