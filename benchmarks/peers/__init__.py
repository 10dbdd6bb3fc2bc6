"""Other memory systems, run beside Remora with their language models off."""
