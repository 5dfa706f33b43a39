"""Measurements against other engines. See docs/benchmarks.md."""
