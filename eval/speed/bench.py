"""What the rows share: the settings, the text, the vectors, and stores that are built once."""

import hashlib
import pickle
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from platformdirs import user_cache_path

from eval.speed.shapes import Query, Record
from eval.speed.systems.harkback_store import HarkbackStore, Index
from eval.speed.systems.lance_hybrid import LanceHybrid
from eval.speed.systems.mem0_memory import Mem0Memory
from eval.speed.texts import FILES, Texts
from eval.speed.timing import ROUND
from eval.speed.vectors import Precomputed, TopicalEmbedder
from harkback import Embedder
from harkback.evaluation.vector_cache import CachedEmbedder
from harkback.indexes.text.passages import passages
from harkback.models.loading import load_embedder
from harkback.models.spec import DEFAULT_EMBEDDER, ModelSpec

# Raise it when the cut or the synthetic vectors change, so that kept stores are not used.
_RECIPE = 1
_CHATS_TO_FIT = 3000
_LARGE = 100_000


@dataclass(frozen=True)
class Settings:
    sizes: Sequence[int]
    peers: Sequence[str]
    queries: int
    index: Index
    peer_index: str
    agreement_chunks: int

    @property
    def large_sizes(self) -> list[int]:
        """Or else the largest, so that a small trial still runs every row."""
        return [size for size in self.sizes if size >= _LARGE] or [max(self.sizes)]


@dataclass(frozen=True)
class Corpus:
    name: str
    records: Callable[[], Sequence[Record]]
    model: Embedder
    queries: Sequence[Query]

    @cached_property
    def query_vectors(self) -> Precomputed:
        return Precomputed(self.model, queries=[query.text for query in self.queries])

    def document_vectors(self, records: Sequence[Record]) -> Precomputed:
        chunks = (chunk for r in records for chunk in passages(r.text, r.author))
        return Precomputed(self.model, chunks, [query.text for query in self.queries])


class Bench:
    def __init__(self, settings: Settings, data: Path, work: Path) -> None:
        self.settings = settings
        self._data = data
        digest = hashlib.sha256(b"".join((data / name).read_bytes() for name in FILES))
        self._work = work.resolve() / f"{_RECIPE}-{digest.hexdigest()[:8]}"

    @cached_property
    def texts(self) -> Texts:
        def read(path: Path) -> None:
            path.write_bytes(pickle.dumps(Texts.read(self._data)))

        texts: Texts = pickle.loads(self._kept("texts.pickle", read).read_bytes())
        return texts

    @cached_property
    def model(self) -> Embedder:
        return load_embedder(ModelSpec.parse(DEFAULT_EMBEDDER))

    def cached(self, model: Embedder) -> CachedEmbedder:
        """With the document vectors that `harkback eval` keeps."""
        return CachedEmbedder(model, user_cache_path("harkback", appauthor=False) / "eval")

    @cached_property
    def locomo(self) -> Corpus:
        queries = self.texts.locomo_queries()[: self.settings.queries + ROUND]
        return Corpus("locomo", self.texts.locomo_records, self.cached(self.model), queries)

    def sized(self, size: int) -> Corpus:
        queries = self.texts.queries(size)[: self.settings.queries + ROUND]
        return Corpus(str(size), lambda: self.texts.records(size), self._synthetic, queries)

    def folders(self, corpus: Corpus, *systems: str, index: Index | None = None) -> list[Path]:
        """Where each of harkback, lancedb and mem0 holds the corpus. What is missing is built."""
        index, peer_index = index or self.settings.index, self.settings.peer_index
        variants = {"harkback": f"-{index}", "lancedb": f"-{peer_index}", "mem0": ""}
        names = {system: f"{system}/{corpus.name}{variants[system]}" for system in systems}
        if missing := [system for system in systems if not (self._work / names[system]).exists()]:
            records = corpus.records()
            vectors = corpus.document_vectors(records)
            builders: dict[str, Callable[[Path], None]] = {
                "harkback": lambda path: HarkbackStore.build(path, records, vectors, index),
                "lancedb": lambda path: LanceHybrid.build(path, records, vectors, peer_index),
                "mem0": lambda path: Mem0Memory.build(path, records, vectors),
            }
            # Builds are not timed, and LanceDB's leaves the interpreter free for the others.
            with ThreadPoolExecutor(1) as pool:
                aside = [pool.submit(self._kept, names[s], builders[s]) for s in missing[1:]]
                self._kept(names[missing[0]], builders[missing[0]])
                for build in aside:
                    build.result()
        return [self._work / name for name in names.values()]

    def harkback(self, corpus: Corpus) -> HarkbackStore:
        [folder] = self.folders(corpus, "harkback")
        return HarkbackStore(folder, corpus.query_vectors, self.settings.index)

    def lancedb(self, corpus: Corpus, *, use_index: bool = True) -> LanceHybrid:
        [folder] = self.folders(corpus, "lancedb")
        return LanceHybrid(folder, corpus.query_vectors, use_index=use_index)

    def discard_harkback_stores(self) -> None:
        if (folder := self._work / "harkback").exists():
            shutil.rmtree(folder)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """On the disk that holds the stores, since a commit's time depends on it."""
        self._work.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="scratch-", dir=self._work) as folder:
            yield Path(folder)

    @cached_property
    def _synthetic(self) -> TopicalEmbedder:
        # It takes the default model's name, so that `harkback recall` opens these stores too.
        def fit(path: Path) -> None:
            chats = self.texts.chats[:: max(1, len(self.texts.chats) // _CHATS_TO_FIT)]
            texts = [" ".join(turn.text for turn in chat.turns) for chat in chats]
            np.save(path, TopicalEmbedder.fit(DEFAULT_EMBEDDER, texts).words)

        return TopicalEmbedder(DEFAULT_EMBEDDER, np.load(self._kept("words.npy", fit)))

    def _kept(self, name: str, build: Callable[[Path], None]) -> Path:
        """It gets its name only when it is whole, so a stopped run leaves nothing half built."""
        path = self._work / name
        if not path.exists():
            log(f"Building {name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            with self.scratch() as scratch:
                build(scratch / path.name)
                (scratch / path.name).rename(path)
            log(f"Built {name}")
        return path


def log(message: str) -> None:
    sys.stderr.write(f"{time.strftime('%H:%M:%S')} {message}\n")
