"""The embedded stores of `eval.speed`, each copied once into a PostgreSQL server of its own."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eval.speed.bench import Bench, Corpus, log
from harkback import Store
from harkback.memory.maintenance.copy import copy_store
from tests.support.postgres import Server

SETTINGS = {"shared_buffers": "4GB"}
# These only shorten the build.
_WHILE_BUILDING = {"wal_level": "minimal", "max_wal_senders": "0", "max_wal_size": "8GB"}


class Stores:
    def __init__(self, bench: Bench, binaries: Path, work: Path) -> None:
        self._bench = bench
        self._binaries = binaries
        self._work = work.resolve()

    def embedded(self, corpus: Corpus) -> Path:
        return self._bench.folders(corpus, "harkback")[0]

    def build(self, corpus: Corpus) -> Path:
        """It gets its name only when it is whole, so a stopped run leaves nothing half built."""
        folder = self._work / corpus.name
        if not folder.exists():
            source, partial = self.embedded(corpus), folder.with_suffix(".partial")
            if partial.exists():
                shutil.rmtree(partial)
            log(f"Copying {corpus.name} to PostgreSQL")
            with self._serving(partial, _WHILE_BUILDING) as url:
                copy_store(source, url)
                with Store(url, index="lancedb") as store:
                    store.optimize()
            partial.rename(folder)
            log(f"Copied {corpus.name}")
        return folder

    @contextmanager
    def postgres(self, corpus: Corpus) -> Iterator[str]:
        with self._serving(self.build(corpus), SETTINGS) as url:
            yield url

    @contextmanager
    def _serving(self, folder: Path, settings: dict[str, str]) -> Iterator[str]:
        server = Server(self._binaries, folder, settings)
        server.start()
        try:
            yield server.url("postgres")
        finally:
            server.stop()
