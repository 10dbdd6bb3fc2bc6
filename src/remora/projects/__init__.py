"""The boundaries of memory, and the switches that turn it off."""
