"""Whether Remora works, and repairs for when it does not."""
