"""Unrolled layers that spend logic only on the weights and tables that they have."""
