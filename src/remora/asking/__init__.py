"""Answers from memory, with checked citations."""
