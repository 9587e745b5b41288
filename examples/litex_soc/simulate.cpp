// Joins the SoC's UART to a file of samples and to standard output, under Verilator.
//
// Arguments: the file, and the number of lines to wait for.

#include <cstdio>
#include <cstdlib>

#include "Vtop.h"

constexpr long PATIENCE = 20000000;  // clocks, for each line

int main(int count, char** arguments) {
  FILE* samples = count == 3 ? fopen(arguments[1], "rb") : nullptr;
  if (!samples) return fputs("give a file of samples, and their number\n", stderr), 2;

  static Vtop soc;
  soc.serial_source_ready = 1;
  int next = getc(samples), lines = atoi(arguments[2]);
  for (long clocks = 0; lines > 0; clocks++) {
    if (clocks == PATIENCE) return fputs("the SoC has fallen silent\n", stderr), 1;
    soc.sys_clk = 0;
    soc.serial_sink_valid = next != EOF && clocks > 0;  // the first clock is the reset
    soc.serial_sink_data = next;
    soc.eval();
    if (soc.serial_sink_valid && soc.serial_sink_ready) next = getc(samples);
    if (soc.serial_source_valid && putchar(soc.serial_source_data) == '\n') lines--, clocks = 0;
    soc.sys_clk = 1;
    soc.eval();
  }
}
