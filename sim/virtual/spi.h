// An SPI controller in mode 0, whose clock has nothing to do with the board's. See board.cpp.
//
// Argument: the board's clocks in a period of SCK, which need not be whole.

#include <cstdlib>

class Bridge {
 public:
  Bridge(Vtop& top, char** arguments) : top_(top), half_period_(atof(arguments[0]) / 2) {
    top_.cs = 1;
  }

  template <class Clock>
  void send(uint8_t byte, Clock clock) {
    uint8_t heard = 0;
    top_.cs = 0;
    for (int place = 7; place >= 0; place--) {
      top_.mosi = byte >> place & 1;
      hold_sck(0, clock);
      heard = heard << 1 | top_.miso;
      hold_sck(1, clock);
    }
    heard_.push_back(heard);
  }

  // Between messages the controller talks to another target, for an odd number of bits.
  template <class Clock>
  void finish(Clock clock) {
    hold_sck(0, clock);
    top_.cs = 1;
    for (int edge = 0; edge <= 2 * OTHER_BITS; edge++) hold_sck(edge % 2, clock);
  }

  void listen(std::vector<uint8_t>& heard) {
    heard.insert(heard.end(), heard_.begin(), heard_.end());
    heard_.clear();
  }

 private:
  static constexpr int OTHER_BITS = 3;
  Vtop& top_;
  const double half_period_;
  double owed_ = 0;
  std::vector<uint8_t> heard_;

  template <class Clock>
  void hold_sck(bool level, Clock clock) {
    top_.sck = level;
    top_.eval();
    for (owed_ += half_period_; owed_ >= 1; owed_--) clock();
  }
};
