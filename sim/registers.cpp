// Runs the C driver of a Wishbone core against its Verilog, as a CPU on that bus would.
//
// It reads as many samples as its argument says from samples.bin, and writes answers.bin. It prints
// only what went wrong.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "Vtop.h"
#include "core_driver.c"
#include "core_model.c"

namespace {

constexpr int LONGEST_ACCESS = 4;
Vtop top;

void tick() {
  top.wb_clk_i = 1;
  top.eval();
  top.wb_clk_i = 0;
  top.eval();
}

uint32_t bus_cycle(void*, uint32_t offset, bool writes, uint32_t word) {
  top.wb_adr_i = offset / 4;
  top.wb_we_i = writes;
  top.wb_dat_i = word;
  top.wb_sel_i = 0xF;
  top.wb_cyc_i = top.wb_stb_i = 1;
  top.eval();
  for (int clocks = 1; !top.wb_ack_o; clocks++) {
    if (clocks == LONGEST_ACCESS) {
      printf("the register at 0x%02X hung the bus", offset);
      exit(0);
    }
    tick();
  }
  word = top.wb_dat_o;
  tick();
  return word;
}

}  // namespace

int main(int, char** argv) {
  std::vector<core_sample> samples(atoi(argv[1]));
  std::vector<core_answer> answers(samples.size());
  std::ifstream("samples.bin", std::ios::binary)
      .read(reinterpret_cast<char*>(samples.data()), samples.size() * sizeof(core_sample));

  top.wb_rst_i = 1;
  top.eval();
  tick();
  top.wb_rst_i = 0;
  core_device device;
  core_open(&device, bus_cycle, nullptr);
  core_run(&device, samples.data(), answers.data(), samples.size());
  if (device.faults) printf("the C driver met %u faults", device.faults);

  std::ofstream("answers.bin", std::ios::binary)
      .write(reinterpret_cast<char*>(answers.data()), answers.size() * sizeof(core_answer));
}
