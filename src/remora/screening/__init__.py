"""What is checked, and what is taken out, before anything is written."""
