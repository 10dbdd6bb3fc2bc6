"""Showing and changing the settings without showing a secret."""
