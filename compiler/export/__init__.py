"""A design as files for other people's tools: Verilog behind AXI4-Stream, and its testbench."""
