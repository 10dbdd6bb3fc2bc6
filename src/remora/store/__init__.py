"""The database: engine, migrations and audit. Nothing else knows which database it is."""
