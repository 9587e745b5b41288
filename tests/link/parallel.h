// The far end of the transport `Parallel` of parallel.py. See sim/virtual/board.cpp.
//
// Arguments: the bits in a symbol; the fewest clocks between bytes; the percentage of clocks in
// which a request pauses, and in which a reply is refused; and 1 if a request cannot wait.

#include <cstdlib>
#include <random>

class Bridge {
 public:
  Bridge(Vtop& top, char** arguments)
      : top_(top),
        width_(atoi(arguments[0])),
        byte_clocks_(atoi(arguments[1])),
        pauses_(atoi(arguments[2])),
        refusals_(atoi(arguments[3])),
        hurries_(atoi(arguments[4])) {}

  template <class Clock>
  void send(uint8_t byte, Clock clock) {
    while (chance(pauses_)) tick(clock);
    top_.request = byte;
    top_.request_valid = 1;
    do tick(clock);
    while (!accepted_ && !hurries_);
    top_.request_valid = 0;
    top_.lost = !accepted_;
    for (int n = 1; n < byte_clocks_; n++) {
      if (n > HELD_CLOCKS) top_.request = random_();
      tick(clock);
    }
  }

  template <class Clock>
  void finish(Clock clock) {
    for (quiet_ = 0; quiet_ < QUIET_CLOCKS;) tick(clock);
  }

  void listen(std::vector<uint8_t>& heard) {
    accepted_ = top_.request_ready;
    quiet_ = top_.reply_valid ? 0 : quiet_ + 1;
    offered_ = top_.reply_valid ? offered_ + 1 : 0;
    if (!top_.reply_valid) bits_ = 0;
    if (!top_.reply_valid || !top_.reply_ready) return;
    offered_ = 1;
    byte_ = (byte_ | top_.reply << 8) >> width_;
    if ((bits_ += width_) == 8) heard.push_back(byte_);
    bits_ %= 8;
  }

 private:
  static constexpr int HELD_CLOCKS = 2, QUIET_CLOCKS = 10;
  Vtop& top_;
  const int width_, byte_clocks_, pauses_, refusals_, hurries_;
  std::minstd_rand random_;
  int quiet_ = 0, offered_ = 0, bits_ = 0;
  unsigned byte_ = 0;
  bool accepted_ = false;

  bool chance(int percent) { return int(random_() % 100) < percent; }

  template <class Clock>
  void tick(Clock clock) {
    const bool is_due = width_ == 8 || (top_.reply_valid && offered_ >= byte_clocks_ / 8);
    top_.reply_ready = is_due && !chance(refusals_);
    clock();
    top_.reply_ready = top_.lost = 0;
  }
};
