"""Readers of the archives that hosts keep."""
