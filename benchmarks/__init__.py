"""Benchmarks, the experiments of the papers, and the generators that feed them."""
