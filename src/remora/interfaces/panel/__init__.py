"""The web panel. Its views are templates that call operations, and its forms post to operations."""
