"""Statements with a valid time, a recorded time, an authority and evidence."""
