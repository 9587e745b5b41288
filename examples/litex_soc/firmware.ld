/* The symbols that LiteX's crt0.S needs. */

INCLUDE generated/regions.ld
ENTRY(_start)

SECTIONS {
  .text : { KEEP(*(.text)) *(.text.* .rodata* .srodata*) . = ALIGN(4); } > rom
  .data : { _fdata = .; *(.data* .sdata*) . = ALIGN(4); _edata = .; } > sram AT > rom
  .bss : { _fbss = .; *(.bss* .sbss* COMMON) . = ALIGN(4); _ebss = .; } > sram
}

_fdata_rom = LOADADDR(.data);
_fstack = ORIGIN(sram) + LENGTH(sram);
