"""HTTP, CLI, MCP and hooks. They translate; operations decide."""
