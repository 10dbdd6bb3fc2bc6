"""Forgetting, purging, snapshots, export and the read lock."""
