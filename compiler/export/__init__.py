"""A design as files for other people's tools: Verilog behind a bus, a testbench, and C."""
