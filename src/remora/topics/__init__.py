"""Topics: names that people give to parts of their work, holding facts, rules and tasks."""
