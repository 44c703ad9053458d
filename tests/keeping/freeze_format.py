"""Write the store that every later version must open: `python -m tests.keeping.freeze_format`.

Run it once for each format, before its release. A released format's files are never rewritten.
"""

import gzip
import tempfile
from pathlib import Path

from harkback.storage.migrations import format_version
from tests.keeping.helpers import erase, exported, fill, reopen

FORMATS = Path(__file__).parent / "formats"


def freeze(to: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "store")
        with reopen(folder) as store, reopen(folder, space="tenant") as tenant:
            chat = fill(store)
            chat.add("parseHttpHeader in src/a.py fails for 北京 and naïve cafés", defer=True)
            tenant.remember("Only the tenant knows about walruses")
            store.forget(id=store.remember("A forgotten pelican", session="bob").id)
            store.session("gone").import_([{"text": "An erased turn", "source_id": "tool:1"}])
            erase(store, prefix="gone")
            export = exported(store)
            database = store.backup(Path(scratch, "copy")) / "harkback.db"
        to.mkdir(parents=True, exist_ok=True)
        (to / "harkback.db.gz").write_bytes(gzip.compress(database.read_bytes(), mtime=0))
        (to / "export.jsonl").write_bytes(export.encode())


if __name__ == "__main__":
    freeze(FORMATS / str(format_version()))
