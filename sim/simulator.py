"""One compiled program for a core, which serves both the bulk driver and cocotb."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from cocotb_tools import config

from xnorforge.compiler.design import Design
from xnorforge.compiler.export.axi import AxiCore
from xnorforge.compiler.export.files import core_verilog
from xnorforge.hw.link.format import whole_bytes
from xnorforge.sim.pins import AXI, BARE, Pins
from xnorforge.sim.verilator import compile_simulator

# The top module, the wrapper and the core's own ports.
TRACED_SCOPES = 'tracing_off -scope "*"\ntracing_on -scope "{}" -levels 3\n'


@dataclass(frozen=True)
class Simulator:
    """`core` is what the Verilog should be. A bare `Design` has no AXI4-Stream ports."""

    program: Path
    top: str
    core: AxiCore | Design

    @classmethod
    def of(cls, core: AxiCore, traced: bool = False) -> "Simulator":
        """For the Verilog that `generate` writes."""
        return cls.compile({"core.v": core_verilog(core)}, core.name, core, traced)

    @classmethod
    def compile(
        cls, sources: Mapping[str, str], top: str, core: AxiCore | Design, traced: bool = False
    ) -> "Simulator":
        """`sources` is any Verilog with the ports of `core`. `traced` allows a waveform."""
        pins = _pins_of(core)
        driver = _driver(top, pins, any(pins.load_valid in text for text in sources.values()))
        flags = ["--vpi", "-LDFLAGS", f"-L'{config.libs_dir}' -Wl,-rpath,'{config.libs_dir}'"]
        flags += ["-LDFLAGS", "-lcocotbvpi_verilator", *["--trace"] * traced]
        return cls(compile_simulator({**driver, **sources}, top, flags), top, core)

    @property
    def design(self) -> Design:
        return self.core.design if isinstance(self.core, AxiCore) else self.core

    @property
    def pins(self) -> Pins:
        return _pins_of(self.core)

    @property
    def answer_beats(self) -> int:
        return self.core.shape.answer_beats if isinstance(self.core, AxiCore) else 1

    @property
    def answer_beat_bytes(self) -> int:
        core = self.core
        width = core.shape.gears_out.sink if isinstance(core, AxiCore) else core.ports.output_width
        return whole_bytes(width)

    @property
    def patience(self) -> int:
        return (self.core if isinstance(self.core, AxiCore) else AxiCore(self.core)).patience


def _pins_of(core: AxiCore | Design) -> Pins:
    return AXI if isinstance(core, AxiCore) else BARE


def _driver(top: str, pins: Pins, loads_weights: bool) -> dict[str, str]:
    names = pins.names
    # Verilator spells a double underscore in its own way.
    macros = {role.upper(): name.replace("__", "___05F") for role, name in names.items()}
    macros["RESETTING"] = str(pins.resetting)
    macros["LOADS_WEIGHTS"] = str(int(loads_weights))
    # cocotb's own runner makes every signal public, which is many times slower.
    public = (f'public_flat_rw -module "{top}" -var "{n}"\n' for n in names.values())
    return {
        "bulk.cpp": files(__package__).joinpath("bulk.cpp").read_text(),
        "pins.h": "".join(f"#define {macro} {text}\n" for macro, text in macros.items()),
        "cocotb_main.h": (config.share_dir / "lib/verilator/verilator.cpp").read_text(),
        "public.vlt": f"`verilator_config\n{''.join(public)}{TRACED_SCOPES.format(top)}",
    }
