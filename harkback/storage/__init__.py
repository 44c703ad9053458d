"""The schema, and the SQL that reads and writes it, on SQLite or PostgreSQL.

Start with `database.py`, which defines the `Database` and `Transaction` interfaces that `sqlite/`
and `postgres/` implement. `migrations.py` has the schema, `tables/` the queries, and `selection.py`
the conditions that decide which records a call may see. This package exports the few names that
every layer above it uses. Import a query from its table's module.
"""

from harkback.storage.database import Database, Transaction
from harkback.storage.selection import Scope, Sql, all_of, equals, in_session
from harkback.storage.tables.records import RecordRow
from harkback.storage.tables.spaces import Space, read_space

__all__ = [
    "Database",
    "RecordRow",
    "Scope",
    "Space",
    "Sql",
    "Transaction",
    "all_of",
    "equals",
    "in_session",
    "read_space",
]
