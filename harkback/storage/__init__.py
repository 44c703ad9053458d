"""The schema, and the SQL that reads and writes it, on SQLite or PostgreSQL.

Start with `database.py`, which defines the `Database` and `Transaction` interfaces that `sqlite/`
and `postgres/` implement. `migrations.py` has the schema, `tables/` the queries, and `selection.py`
the conditions that decide which records a call may see.
"""
