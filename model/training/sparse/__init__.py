"""Training networks of four-input tables. Importing `run` imports Numba, which takes a while."""
