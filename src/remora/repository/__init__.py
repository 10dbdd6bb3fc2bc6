"""What a git repository knows: its history, its layout, its docs, and whether remembered names still exist."""
