"""The core behind AXI4-Stream ports or Wishbone registers, for other people's designs."""
