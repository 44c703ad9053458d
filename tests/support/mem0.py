"""Shorthands for mem0's calls, and files in the shapes that mem0 writes."""

import sqlite3
from contextlib import closing

COLUMNS = (
    *("id", "memory_id", "old_memory", "new_memory", "event"),
    *("created_at", "updated_at", "is_deleted", "actor_id", "role"),
)


def keep(memory, text, **arguments):
    """Add one text as it is, and return its id."""
    return memory.add(text, infer=False, **arguments)["results"][0]["id"]


def texts(result):
    return sorted(item["memory"] for item in result["results"])


def changes(history):
    return [(event["event"], event["old_memory"], event["new_memory"]) for event in history]


def write_history(path, events):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE IF NOT EXISTS history ({', '.join(COLUMNS)})")
        rows = [[event.get(name) for name in COLUMNS] for event in events]
        database.executemany(f"INSERT INTO history VALUES ({', '.join('?' * len(COLUMNS))})", rows)
    return path
