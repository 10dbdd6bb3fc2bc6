"""A page is a standing question with a kept, cited answer. Summaries, cards and profiles are pages too."""
