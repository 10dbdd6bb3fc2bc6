"""Text analysis, dates, embedding, indexes and ranking."""
