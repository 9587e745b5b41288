"""C99 for a model: its encoder, the decoding of its answers, and a driver."""
