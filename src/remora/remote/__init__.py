"""Working through a team server: what is sent there, what waits, and what the server takes in."""
