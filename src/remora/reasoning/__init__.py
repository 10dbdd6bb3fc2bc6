"""What a language model makes of conversations."""
