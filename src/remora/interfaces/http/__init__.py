"""The service: HTTP on loopback."""
