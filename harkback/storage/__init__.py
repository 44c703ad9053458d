"""The schema and the SQL that reads and writes it."""
