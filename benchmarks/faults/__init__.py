"""Puts a real service through kills, full disks, damage and load. `python -m benchmarks.faults` runs it."""
