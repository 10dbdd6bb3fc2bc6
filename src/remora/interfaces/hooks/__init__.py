"""Memory in Claude Code and Codex, through their hooks."""
