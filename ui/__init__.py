"""The ways in. They render, and hold no product logic."""
