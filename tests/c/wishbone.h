// A Wishbone master, as a bridge for the virtual board's loop. See sim/virtual/board.cpp.
//
// Each access is 6 bytes: the offset, the byte selects or 0 for a read, and a word. Back come the
// word that was read, the clocks that it took, and the interrupt. No clock lies between two.

#define clk wb_clk_i
#define rst wb_rst_i

class Bridge {
 public:
  Bridge(Vtop& top, char**) : top_(top) {}

  template <class Clock>
  void send(uint8_t byte, Clock clock) {
    request_ |= uint64_t(byte) << 8 * filled_;
    if (++filled_ < 6) return;
    top_.wb_adr_i = (request_ & 0xFF) >> 2;
    top_.wb_sel_i = request_ >> 8 & 0xF;
    top_.wb_we_i = top_.wb_sel_i != 0;
    top_.wb_dat_i = request_ >> 16;
    top_.wb_cyc_i = top_.wb_stb_i = 1;
    for (clocks_ = 1; top_.wb_stb_i; clocks_++) {
      ended_ = false;
      clock();
      top_.wb_cyc_i = top_.wb_stb_i = !ended_;
    }
    request_ = filled_ = 0;
  }

  template <class Clock>
  void finish(Clock) {}

  void listen(std::vector<uint8_t>& heard) {
    if (!top_.wb_ack_o && !(top_.wb_stb_i && clocks_ == GIVE_UP)) return;
    for (int shift = 0; shift < 32; shift += 8) heard.push_back(top_.wb_dat_o >> shift);
    heard.push_back(clocks_);
    heard.push_back(top_.irq);
    ended_ = true;
  }

 private:
  static constexpr int GIVE_UP = 255;
  Vtop& top_;
  uint64_t request_ = 0;
  int filled_ = 0, clocks_ = 0;
  bool ended_ = false;
};
