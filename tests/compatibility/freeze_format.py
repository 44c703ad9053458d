"""Write the stores that every later version must open.

Run `python -m tests.compatibility.freeze_format` once for each format, on the commit that releases
it. It needs PostgreSQL, as the slower tests do. A released format's files are never rewritten.
"""

import gzip
import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harkback.memory.access_tokens import Tokens
from harkback.storage.migrations import format_version
from tests.support import postgres
from tests.support.learning import learn
from tests.support.stores import erase, exported, fill, reopen

FORMATS = Path(__file__).parent / "formats"
SPACES = ("default", "tenant")


def contents(location):
    """Read all that a store holds, as JSON values."""
    found = {}
    for space in SPACES:
        with reopen(location, space=space) as store:
            records = store.records(limit=None) + store.memories.list(status="inactive")
            listings = {
                "versions": [version for each in records for version in store.history(each.id)],
                "forgotten": store.records(forgotten=True),
                "sessions": store.sessions.list(),
                "audit": store.audit(),
                "tokens": Tokens(store).list(),
            }
            found[space] = {name: [x.to_dict() for x in items] for name, items in listings.items()}
            stats = store.stats().to_dict()
            found[space] |= {
                name: stats[name] for name in ("records", "vectors", "pending_vectors")
            }
    return found


def _write_store(location):
    with reopen(location, index="lancedb") as store, reopen(location, space="tenant") as tenant:
        chat = fill(store)
        tenant.remember("Only the tenant knows about walruses")
        Tokens(tenant).create(name="reader", prefix="alice", rights="read")
        store.forget(id=store.remember("A forgotten pelican", session="bob").id)
        store.session("gone").import_([{"text": "An erased turn", "source_id": "tool:1"}])
        erase(store, prefix="gone")
        moves = store.session("carol/chat").add_many(
            {"text": f"I live in {city}.", "at": f"2024-0{month}-01"}
            for month, city in enumerate(["Oslo", "Riga", "Bern"], 1)
        )
        store.memories.pin(learn(store, "carol").facts[-1].id)
        store.forget(id=moves[-1].id)
        store.optimize()
        chat.add("parseHttpHeader in src/a.py fails for 北京 and naïve cafés", defer=True)
        return exported(store)


def _write_contents(location, file):
    file.write_text(json.dumps(contents(location), sort_keys=True) + "\n", encoding="utf-8")


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def freeze(to):
    to.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        (to / "export.jsonl").write_bytes(_write_store(folder := Path(scratch, "store")).encode())
        with tarfile.open(to / "sqlite.tar.gz", "w:gz") as archive:
            archive.add(folder, "store", filter=_anonymous)
        _write_contents(folder, to / "sqlite.json")
    with tempfile.TemporaryDirectory() as scratch:
        binaries = postgres.find_binaries()
        server = postgres.Server(binaries, Path(scratch), {})
        server.start()
        try:
            _write_store(url := server.url("postgres"))
            dump = subprocess.check_output([binaries / "pg_dump", "--no-owner", url])
            (to / "postgres.sql.gz").write_bytes(gzip.compress(dump, mtime=0))
            _write_contents(url, to / "postgres.json")
        finally:
            server.stop()


if __name__ == "__main__":
    freeze(FORMATS / str(format_version()))
