"""Measure performance and routing accuracy. See docs/benchmarks.md."""
