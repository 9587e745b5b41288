"""The command line, and the steps that it shares with the Python API."""
