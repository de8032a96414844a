"""Benchmark tasks and their metrics."""
