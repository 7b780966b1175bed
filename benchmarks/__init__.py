"""Measurements. `python -m benchmarks` prints the main table; each other module runs by its own name."""
