// The simulator's loop. It knows the design's `clk` and `rst`, and leaves other pins to a bridge.
//
// Each message on standard input is a little-endian 32-bit length and that many bytes for the line,
// or the length RESET alone. Each gets back the 32-bit number of clocks that it took, and one such
// message with what the board sent meanwhile. Time stands still between messages.
//
// bridge.h defines the class `Bridge`, the far end of a transport's wires:
//   Bridge(top, arguments)  sets the idle pins and the settings, from the program's arguments
//   send(byte, clock)       drives the pins, and calls clock() until the byte has gone in
//   finish(clock)           follows a message's last byte, in case the replies need more time
//   listen(heard)           runs just before each rising edge, and adds any byte that is complete

#include <cstdint>
#include <cstdio>
#include <vector>

#include "Vtop.h"
#include "bridge.h"

namespace {

constexpr uint32_t RESET = 0xFFFFFFFF;
constexpr int RESET_CLOCKS = 16;

bool read_number(uint32_t& number) {
  uint8_t bytes[4];
  if (fread(bytes, 1, 4, stdin) != 4) return false;
  number = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | uint32_t(bytes[3]) << 24;
  return true;
}

void write_number(uint32_t number) {
  for (int shift = 0; shift < 32; shift += 8) putchar(number >> shift);
}

}  // namespace

int main(int, char** argv) {
  static Vtop top;
  Bridge bridge(top, argv + 1);
  std::vector<uint8_t> heard;
  uint32_t clocks = 0;

  const auto clock = [&] {
    top.clk = 0;
    top.eval();
    bridge.listen(heard);
    top.clk = 1;
    top.eval();
    clocks++;
  };
  const auto reset = [&] {
    top.rst = 1;
    for (int n = 0; n < RESET_CLOCKS; n++) clock();
    top.rst = 0;
  };

  reset();
  for (uint32_t length; read_number(length);) {
    clocks = 0;
    if (length == RESET) {
      reset();
    } else {
      for (uint32_t n = 0; n < length; n++) bridge.send(getchar(), clock);
      bridge.finish(clock);
    }
    write_number(clocks);
    write_number(heard.size());
    fwrite(heard.data(), 1, heard.size(), stdout);
    fflush(stdout);
    heard.clear();
  }
}
