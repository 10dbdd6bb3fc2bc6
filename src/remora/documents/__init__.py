"""Documents: whole texts with a title, of which only the newest version is kept."""
