"""Benchmarks: our layers beside their peers, whole boards, and the time that each tool takes."""
