"""The agent tools over the Model Context Protocol."""
