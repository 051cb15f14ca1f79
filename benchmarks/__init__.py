"""Measurements beside peers and baselines. Run each as `python -m benchmarks.NAME`."""
