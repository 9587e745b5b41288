"""The scanner: a chain of convolvers and poolers, each with a few lines of its image."""
