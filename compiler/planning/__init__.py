"""Choosing a plan for a network and a target."""
