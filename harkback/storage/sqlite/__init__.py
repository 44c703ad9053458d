"""A store in a folder, on SQLite."""
