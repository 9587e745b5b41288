// A USB bridge: bytes go in and out through the UART's pins, bit by bit. See board.cpp.
//
// Arguments: baud_step, then the clocks in a bit at the bridge's rate, which need not be whole.

#include <cstdlib>

class Bridge {
 public:
  Bridge(Vtop& top, char** arguments) : top_(top), clocks_per_bit_(atof(arguments[1])) {
    top_.baud_step = atoi(arguments[0]);
    top_.rx = 1;
  }

  template <class Clock>
  void send(uint8_t byte, Clock clock) {
    const unsigned bits = 1 << 9 | byte << 1;
    for (int n = 0; n < 10; n++) {
      top_.rx = bits >> n & 1;
      if (bit_end_ < now_ - 1) bit_end_ = now_;
      for (bit_end_ += clocks_per_bit_; now_ < bit_end_;) clock();
    }
  }

  // The protocol's waits give the board all the time that it needs.
  template <class Clock>
  void finish(Clock) {}

  // Like a bridge, this samples the middle of each bit and drops a byte with no stop bit.
  void listen(std::vector<uint8_t>& heard) {
    const bool level = top_.tx;
    now_++;
    if (bits_heard_ < 0 && was_high_ && !level) {
      bits_heard_ = 0;
      next_sample_ = now_ + 1.5 * clocks_per_bit_ - 1;
    } else if (bits_heard_ >= 0 && now_ >= next_sample_) {
      next_sample_ += clocks_per_bit_;
      if (bits_heard_++ < 8) {
        shifted_ = shifted_ >> 1 | level << 7;
      } else {
        if (level) heard.push_back(shifted_);
        bits_heard_ = -1;
      }
    }
    was_high_ = level;
  }

 private:
  Vtop& top_;
  const double clocks_per_bit_;
  double now_ = 0, bit_end_ = 0, next_sample_ = 0;
  int bits_heard_ = -1;
  unsigned shifted_ = 0;
  bool was_high_ = false;
};
