// Runs a data set through the core:
//   driver BEAT_BYTES BEATS ANSWER_BEAT_BYTES ANSWER_BEATS PATIENCE GAP_PERCENT STALL_PERCENT
// It reads beats.bin (and image.bin, if the core loads weights) and writes answers.bin. starts.bin
// gets the clock of each sample's first beat, and clocks.bin that of each answer's last. Sample 0
// goes through alone. Ports are little-endian, as is every supported host.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "Vtop.h"

// Compiling a design takes longer than simulating it, so this is cocotb's program too.
#define main cocotb_main
#include "cocotb_main.h"
#undef main

#include "pins.h"

// After a reset, a wrapper may take a beat some clocks before the core can. That is no latency.
static const int WAKING_CLOCKS = 8;

static std::vector<char> read_all(const char* name) {
  FILE* file = fopen(name, "rb");
  if (!file || fseek(file, 0, SEEK_END)) abort();
  std::vector<char> bytes(ftell(file));
  rewind(file);
  if (fread(bytes.data(), 1, bytes.size(), file) != bytes.size()) abort();
  fclose(file);
  return bytes;
}

static void tick(Vtop& core) {
  core.CLOCK = 1;
  core.eval();
  core.CLOCK = 0;
  core.eval();
}

static bool happens(int percent) { return percent && rand() % 100 < percent; }

static void start(Vtop& core) {
  core.RESET = RESETTING;
  core.eval();
  tick(core);
  core.RESET = !RESETTING;
#if LOADS_WEIGHTS
  for (char byte : read_all("image.bin")) {
    core.LOAD_DATA = byte;
    for (int phase = 0; phase < 4; phase++) {
      core.LOAD_VALID = phase == 0;
      tick(core);
    }
  }
#endif
  for (int clock = 0; clock < WAKING_CLOCKS; clock++) tick(core);
}

int main(int argc, char** argv) {
  if (argc != 8) return cocotb_main(argc, argv);
  const size_t beat_bytes = atol(argv[1]), sample_beats = atol(argv[2]);
  const size_t answer_beat_bytes = atol(argv[3]), answer_beats = atol(argv[4]);
  const int64_t patience = atol(argv[5]);
  const int gaps = atoi(argv[6]), stalls = atoi(argv[7]);
  const std::vector<char> beats = read_all("beats.bin");
  const size_t beat_count = beats.size() / beat_bytes;
  const size_t due = beat_count / sample_beats * answer_beats;
  FILE* answers = fopen("answers.bin", "wb");
  FILE* starts = fopen("starts.bin", "wb");
  FILE* clocks = fopen("clocks.bin", "wb");
  if (!answers || !starts || !clocks) abort();

  Vtop core;
  start(core);
#ifdef I_KEEP
  auto* keep = reinterpret_cast<uint8_t*>(&core.I_KEEP);
  for (size_t byte = 0; byte < beat_bytes; byte++) keep[byte / 8] |= 1 << byte % 8;
#endif

  // The core's outputs depend on its registers alone, so they can be read before the inputs settle.
  size_t sent = 0, received = 0;
  bool offering = false;
  for (int64_t clock = 0, progress = 0; clock - progress <= patience; clock++) {
    core.O_READY = !happens(stalls);
    if (core.O_VALID && core.O_READY) {
      const bool last = ++received % answer_beats == 0;
#ifdef O_LAST
      if (core.O_LAST != last || core.O_USER) break;  // which counts as a missing answer
#endif
      fwrite(&core.O_DATA, answer_beat_bytes, 1, answers);
      if (last) fwrite(&clock, sizeof clock, 1, clocks);
      progress = clock;
      if (last && received > due) break;
    }

    const size_t allowed = received < answer_beats ? sample_beats : beat_count;
    core.I_VALID = offering = offering || (sent < allowed && !happens(gaps));
    if (offering) {
      memcpy(&core.I_DATA, &beats[sent * beat_bytes], beat_bytes);
#ifdef I_LAST
      core.I_LAST = (sent + 1) % sample_beats == 0;
#endif
      if (core.I_READY) {
        if (sent++ % sample_beats == 0) fwrite(&clock, sizeof clock, 1, starts);
        offering = false;
        progress = clock;
      }
    }
    tick(core);
  }
  core.final();
  return fclose(answers) || fclose(starts) || fclose(clocks);
}
