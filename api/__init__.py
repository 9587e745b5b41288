"""Binarized neural networks as FPGA accelerators. docs/python.md describes these names.

Each is imported on first use, so that the command line starts quickly.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xnorforge.base.errors import CheckError as CheckError
    from xnorforge.base.errors import InputError as InputError
    from xnorforge.base.errors import ToolError as ToolError
    from xnorforge.base.errors import XnorforgeError as XnorforgeError
    from xnorforge.boards.catalog import BOARDS as BOARDS
    from xnorforge.compiler.export.axi import AxiCore as AxiCore
    from xnorforge.model.constructions import approximate as approximate
    from xnorforge.model.constructions import from_table as from_table
    from xnorforge.model.data import read_samples as read_samples
    from xnorforge.model.golden import encode as encode
    from xnorforge.model.golden import predict as predict
    from xnorforge.model.importers import import_model as import_model
    from xnorforge.model.importers import load_model as load_model
    from xnorforge.model.importers.arrays import BatchNorm as BatchNorm
    from xnorforge.model.importers.arrays import Convolution as Convolution
    from xnorforge.model.importers.arrays import Popcount as Popcount
    from xnorforge.model.importers.arrays import from_arrays as from_arrays
    from xnorforge.model.native import save as save
    from xnorforge.model.table import Table as Table
    from xnorforge.model.training import Settings as Settings
    from xnorforge.sim.junit import write_junit as write_junit
    from xnorforge.tools.connection import connect as connect
    from xnorforge.tools.training import train as train
    from xnorforge.tools.workflow import build as build
    from xnorforge.tools.workflow import compile_model as compile_model
    from xnorforge.tools.workflow import doctor as doctor
    from xnorforge.tools.workflow import flash as flash
    from xnorforge.tools.workflow import generate as generate
    from xnorforge.tools.workflow import verify as verify

__version__ = "0.1.0.dev0"

_HOMES = {
    "base.errors": ("CheckError", "InputError", "ToolError", "XnorforgeError"),
    "boards.catalog": ("BOARDS",),
    "compiler.export.axi": ("AxiCore",),
    "model.constructions": ("approximate", "from_table"),
    "model.data": ("read_samples",),
    "model.golden": ("encode", "predict"),
    "model.importers": ("import_model", "load_model"),
    "model.importers.arrays": ("BatchNorm", "Convolution", "Popcount", "from_arrays"),
    "model.native": ("save",),
    "model.table": ("Table",),
    "model.training": ("Settings",),
    "sim.junit": ("write_junit",),
    "tools.connection": ("connect",),
    "tools.training": ("train",),
    "tools.workflow": ("build", "compile_model", "doctor", "flash", "generate", "verify"),
}
_PATHS = {name: f"{__name__}.{home}:{name}" for home, names in _HOMES.items() for name in names}
__all__ = list(_PATHS)


def __getattr__(name: str) -> Any:
    if name not in _PATHS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(_PATHS[name])


def __dir__() -> list[str]:
    return sorted(_PATHS)
