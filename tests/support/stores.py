"""Helpers that fill a store, export it, and inspect its files and tables directly."""

import io
import json
import subprocess
import sys
from contextlib import closing, contextmanager

import apsw

from harkback import Store
from tests.support import WordEmbedder, postgres

_PRINT_FILES = """
import os, sys
for parent, _, names in os.walk(sys.argv[1]):
    for name in names:
        sys.stdout.buffer.write(open(os.path.join(parent, name), "rb").read())
"""


def reopen(folder, **options):
    return Store(folder, embedder=WordEmbedder(), **options)


def exported(store, **options):
    text = io.StringIO()
    store.export(text, **options)
    return text.getvalue()


def export_lines(store, **options):
    return [json.loads(line) for line in exported(store, **options).splitlines()]


def erase(store, **target):
    return store.erase(store.plan_erase(**target).token)


def left_on_disk(location, *needles):
    """Return the needles (strings or bytes) found in a store's files, or in a database's rows."""
    if isinstance(location, str):
        everything = _every_value(location)
    else:
        # In another process, since closing a file here would drop an open store's locks on it.
        everything = subprocess.check_output([sys.executable, "-S", "-c", _PRINT_FILES, location])
    return [n for n in needles if (n.encode() if isinstance(n, str) else n) in everything]


def _every_value(url):
    """Return every value in the database, including the query planner's samples."""
    tables = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'harkback'")
    rows = [row for (table,) in tables for row in sql(url, f"TABLE {table}")]
    rows += sql(url, "SELECT CAST(s AS text) FROM pg_stats s WHERE schemaname = 'harkback'")
    return b" ".join(v if isinstance(v, bytes) else str(v).encode() for row in rows for v in row)


def sql(location, statement, *parameters):
    """Run a statement directly, to inspect a store or to damage it."""
    if isinstance(location, str):
        return postgres.sql(location, statement.replace("?", "%s"), *parameters)
    with closing(apsw.Connection(str(location / "harkback.db"))) as connection:
        return connection.execute(statement, parameters).fetchall()


@contextmanager
def long_read(folder):
    """Hold a read transaction open, which stops the write-ahead log from being reset."""
    with closing(apsw.Connection(str(folder / "harkback.db"))) as connection:
        connection.execute("BEGIN; SELECT count(*) FROM records").fetchall()
        yield


def call(id, name="search", **arguments):
    return {"id": id, "name": name, "arguments": arguments}


def fill(store, name="alice/trip", word="lisbon"):
    """Fill a session with every kind of record, some in several versions, all holding `word`."""
    chat = store.session(name)
    store.sessions.set(name, title=f"Draft {word}", chat_id=f"chat-{word}", model="m-1")
    store.sessions.set(name, title=f"Trip to {word}", project=f"/{word}", metadata={word: 1})
    chat.add(f"Book {word}\r\n\x00 ✈", author="Alice", at="2024-05-01", tags=word, key="turn-1")
    chat.add(role="assistant", tool_calls=[call("c1", city=word)], tokens=9)
    chat.tools.set_status("c1", "running")
    chat.tools.finish("c1", f"Flights to {word}", duration_ms=12)
    chat.import_([{"text": f"Is {word} warm?", "source_id": f"{name}#1", "metadata": {"a": word}}])
    chat.snapshots.compact(f"Planning {word}", keep=1)
    store.remember(f"Wants {word}", session=name, key="goal", title=word, type="task")
    store.remember(f"Booked {word}", session=name, key="goal", type="fact")
    store.remember(f"Visa for {word}", session=name, expires_at="2020-01-01")
    chat.files.write(f"{word}/plan.md", f"Day one in {word}\n", at="2024-05-02")
    chat.files.edit(f"{word}/plan.md", "one", "two")
    answer = chat.qa.add(f"Where is {word}?", "Far", context=f"{word} atlas", node_ids=[word])
    chat.qa.rate(answer.id, 1, f"Not {word}")
    chat.qa.set_graph_context(f"{word} -> city")
    chat.traces.add("book", parameters={"to": word}, result=[word, 1.5], memory_context=word)
    job = chat.delegations.create(f"Find a hotel in {word}", to_tier="small", name="hotels")
    store.session(job.child).add(f"Three hotels in {word}", role="assistant")
    chat.delegations.complete(job.id, f"Hotel {word}")
    return chat
