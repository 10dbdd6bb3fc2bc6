"""The images and documents of past sessions. Their bytes stay with the host."""
