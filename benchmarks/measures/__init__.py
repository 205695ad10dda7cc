"""Measures of spans and trees that only the benchmarks need."""
