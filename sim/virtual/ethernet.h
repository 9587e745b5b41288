// A gigabit PHY on the RGMII pins, whose clock has nothing to do with the board's. See board.cpp.
//
// A message is one frame, from its preamble to its FCS, and an empty one lets the board finish all
// that it has to do. Each frame that the board sends is heard after its length, in two bytes.
//
// Argument: the board's clocks in the time of a byte on the wire, which need not be whole.

#include <cstdlib>

class Bridge {
 public:
  Bridge(Vtop& top, char** arguments) : top_(top), half_period_(atof(arguments[0]) / 2) {}

  template <class Clock>
  void send(uint8_t byte, Clock clock) {
    carry(byte, true, clock);
    in_frame_ = true;
  }

  template <class Clock>
  void finish(Clock clock) {
    for (int n = 0; n < GAP_BYTES; n++) carry(0, false, clock);
    for (int quiet = 0; !in_frame_ && quiet < QUIET_BYTES; quiet = frame_.empty() ? quiet + 1 : 0) {
      carry(0, false, clock);
    }
    in_frame_ = false;
  }

  void listen(std::vector<uint8_t>& heard) {
    heard.insert(heard.end(), heard_.begin(), heard_.end());
    heard_.clear();
  }

 private:
  // The board's inbox takes no longer than this to empty.
  static constexpr int GAP_BYTES = 12, QUIET_BYTES = 2200;
  Vtop& top_;
  const double half_period_;
  double owed_ = 0;
  bool in_frame_ = false;
  int gap_ = GAP_BYTES;
  std::vector<uint8_t> frame_, heard_;

  template <class Clock>
  void carry(uint8_t byte, bool valid, Clock clock) {
    top_.rx_ctl = valid;
    const int low = carry_half(byte, true, clock), high = carry_half(byte >> 4, false, clock);
    if (low >= 0 && high >= 0) {
      frame_.push_back(low | high << 4);
    } else if (frame_.empty()) {
      gap_ += gap_ < GAP_BYTES;
    } else {
      end_frame();
    }
  }

  // Gives the half of a byte that the board sends meanwhile, or -1.
  template <class Clock>
  int carry_half(uint8_t half, bool level, Clock clock) {
    top_.rx_d0 = half & 1, top_.rx_d1 = half >> 1 & 1;
    top_.rx_d2 = half >> 2 & 1, top_.rx_d3 = half >> 3 & 1;
    top_.eval();
    top_.rx_clk = level;
    top_.eval();
    for (owed_ += half_period_; owed_ >= 1; owed_--) clock();
    if (!top_.tx_ctl || top_.tx_clk != level) return -1;
    return top_.tx_d0 | top_.tx_d1 << 1 | top_.tx_d2 << 2 | top_.tx_d3 << 3;
  }

  // Like a switch, this loses a frame that follows another too closely.
  void end_frame() {
    if (gap_ >= GAP_BYTES) {
      heard_.push_back(frame_.size());
      heard_.push_back(frame_.size() >> 8);
      heard_.insert(heard_.end(), frame_.begin(), frame_.end());
    }
    frame_.clear();
    gap_ = 1;
  }
};
