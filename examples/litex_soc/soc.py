"""A LiteX SoC in which a VexRiscv CPU drives a Wishbone core. See docs/wishbone.md.

    python examples/litex_soc/soc.py CORE_FOLDER SOC_FOLDER

The core must be named `net`, and give a class. This writes the SoC's Verilog, with firmware.c in
its ROM. It needs LiteX, pythondata-cpu-vexriscv and riscv64-unknown-elf-gcc.
"""

import logging
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import litex.soc
from litex.build.generic_platform import Pins, Subsignal
from litex.build.io import CRG
from litex.build.sim import SimPlatform
from litex.gen import LiteXModule
from litex.soc.integration import export
from litex.soc.integration.common import get_mem_data
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from migen import ClockSignal, Instance, ResetSignal, Signal

HERE, LITEX = Path(__file__).parent.resolve(), Path(litex.soc.__path__[0])
REGISTER_BYTES = 32
# LiteX's simulated UART is a stream of bytes in each direction.
UART = [
    Subsignal(f"{way}_{wire}", Pins(bits))
    for way in ("source", "sink")
    for wire, bits in (("valid", 1), ("ready", 1), ("data", 8))
]
PINS = [("sys_clk", 0, Pins(1)), ("serial", 0, *UART)]


class Accelerator(LiteXModule):
    """What `generate --bus wishbone` wrote, as a LiteX peripheral."""

    def __init__(self, platform, verilog):
        self.bus = bus = wishbone.Interface(data_width=32, addressing="word")
        # LiteX looks here for a peripheral's interrupt.
        self.ev = SimpleNamespace(irq=Signal())
        platform.add_source(str(verilog))
        self.specials += Instance(
            verilog.stem,
            i_wb_clk_i=ClockSignal(),
            i_wb_rst_i=ResetSignal(),
            i_wb_cyc_i=bus.cyc,
            i_wb_stb_i=bus.stb,
            i_wb_we_i=bus.we,
            i_wb_adr_i=bus.adr[:3],
            i_wb_sel_i=bus.sel,
            i_wb_dat_i=bus.dat_w,
            o_wb_dat_o=bus.dat_r,
            o_wb_ack_o=bus.ack,
            o_irq=self.ev.irq,
        )


class Soc(SoCCore):
    def __init__(self, platform, verilog):
        memories = {"integrated_rom_size": 1 << 18, "integrated_sram_size": 1 << 15}
        cpu = {"cpu_type": "vexriscv", "cpu_variant": "lite"}
        super().__init__(platform, 50e6, uart_name="sim", with_timer=False, **cpu, **memories)
        self.crg = CRG(platform.request("sys_clk"))

        self.net = Accelerator(platform, verilog)
        self.bus.add_slave("net", self.net.bus, SoCRegion(size=REGISTER_BYTES, cached=False))
        self.irq.add("net")


def compile_firmware(soc, core):
    """In the current folder, with the addresses that LiteX chose. Gives the ROM's words."""
    Path("generated").mkdir(exist_ok=True)
    for name, text in {
        "csr.h": export.get_csr_header(soc.csr_regions, soc.constants, soc.mem_map["csr"]),
        "mem.h": export.get_mem_header(soc.mem_regions),
        "soc.h": export.get_soc_header(soc.constants),
        "regions.ld": export.get_linker_regions(soc.mem_regions),
    }.items():
        Path("generated", name).write_text(text)

    cpu = LITEX / "cores/cpu/vexriscv"
    flags = ["-march=rv32im_zicsr", "-mabi=ilp32", "-Os", "-ffreestanding", "-nostdlib"]
    flags += [f"-I{folder}" for folder in (".", core, cpu, LITEX / "software/include")]
    sources = [cpu / "crt0.S", HERE / "firmware.c", core / "net_model.c", core / "net_driver.c"]
    linking = ["-T", HERE / "firmware.ld", "-o", "firmware.elf"]
    linking += ["-ffunction-sections", "-Wl,--gc-sections"]
    # The compiler's own doubles, for the encoders that need them.
    libgcc = ["riscv64-unknown-elf-gcc", "-march=rv32im", "-mabi=ilp32", "-print-libgcc-file-name"]
    linking.append(subprocess.check_output(libgcc, text=True).strip())
    subprocess.run(["riscv64-unknown-elf-gcc", *flags, *sources, *linking], check=True)
    subprocess.run(
        ["riscv64-unknown-elf-objcopy", "-Obinary", "firmware.elf", "rom.bin"], check=True
    )
    return get_mem_data("rom.bin", endianness="little")


def main(core, folder):
    logging.disable(logging.INFO)
    platform = SimPlatform("SIM", PINS)
    soc = Soc(platform, core / "net.v")
    soc.finalize()
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        soc.init_rom("rom", compile_firmware(soc, core))
        platform.finalize(fragment := soc.get_fragment())
        platform.get_verilog(fragment, name="soc").write("soc.v")
        for source, *_ in platform.sources:
            shutil.copy(source, ".")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*(Path(folder).resolve() for folder in sys.argv[1:]))
