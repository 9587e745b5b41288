"""A simulator for the netlist that a bitstream is written from, and the check that uses it.

Verilator would need a C++ compiler, and more time to compile a full chip than the check may take.
It also works out every gate on every clock, where most clocks here only wait for the serial line.
"""
