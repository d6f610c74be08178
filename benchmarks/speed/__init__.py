"""The benchmarks of speed and size. `python -m benchmarks.speed --help` tells how to run them."""
