"""Tasks: work that outlives a conversation."""
