"""Facts from new turns. The model proposes; code checks each claim against what was said."""
