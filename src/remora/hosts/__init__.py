"""Setting Remora up in DSH, Claude Code and Codex."""
