"""The embedded stores of `eval.speed`, each copied once to a server that also holds the peer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eval.postgres import peer
from eval.speed.bench import Bench, Corpus, log
from harkback import Store
from harkback.memory.maintenance.copy import copy_store
from tests.support.postgres import Server

SETTINGS = {"shared_buffers": "4GB"}
# These only shorten the build.
_WHILE_BUILDING = {
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_wal_size": "8GB",
    "shared_buffers": "1GB",
}
# A database each, so that either can be built without the other.
OURS, PEERS = "harkback", "postgres"


class Stores:
    def __init__(self, bench: Bench, binaries: Path, work: Path) -> None:
        self._bench = bench
        self._binaries = binaries
        self._work = work.resolve()

    def embedded(self, corpus: Corpus) -> Path:
        return self._bench.folders(corpus, "harkback")[0]

    def build_peer(self, corpus: Corpus) -> None:
        with self.serving(corpus, _WHILE_BUILDING) as server:
            peer.build(server.url(PEERS), corpus)

    def build(self, corpus: Corpus, *, again: bool) -> None:
        """It gets its name only when it is whole, so a stopped run leaves nothing half built."""
        with self.serving(corpus, _WHILE_BUILDING) as server:
            if again:
                server.sql(f"DROP DATABASE IF EXISTS {OURS}")
            if server.sql(f"SELECT 1 FROM pg_database WHERE datname = '{OURS}'"):
                return
            source = self.embedded(corpus)
            log(f"Copying {corpus.name} to PostgreSQL")
            server.sql("DROP DATABASE IF EXISTS partial")
            server.sql("CREATE DATABASE partial")
            copy_store(source, server.url("partial"))
            with Store(server.url("partial")) as store:
                store.optimize()
            server.sql(f"ALTER DATABASE partial RENAME TO {OURS}")
            log(f"Copied {corpus.name}")

    @contextmanager
    def serving(self, corpus: Corpus, settings: dict[str, str] = SETTINGS) -> Iterator[Server]:
        server = Server(self._binaries, self._work / corpus.name, settings)
        server.start()
        try:
            yield server
        finally:
            server.stop()
