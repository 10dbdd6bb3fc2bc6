"""People who reach this home from other machines: their tokens, their grants, and what they share."""
