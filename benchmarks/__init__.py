"""Measurements of Remora through its public interfaces. Run them from the repository root."""
