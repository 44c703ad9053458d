"""Load the store's embedder, and embed chunks and queries.

Models run outside any transaction, so a failure loses nothing.
"""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.core import validation
from harkback.errors import (
    EmbedderMismatchError,
    HarkbackError,
    InvalidInputError,
    ModelError,
    shown,
)
from harkback.indexes.text.passages import passage
from harkback.models import centres, checked
from harkback.models.lazy import BackgroundLoader, Lazy
from harkback.models.loading import load_embedder, require_prepared
from harkback.models.openai_embedder import (
    OpenAIEmbedder,
    embed_query_and_documents,
    texts_per_request,
)
from harkback.models.pauses import INSISTENT, with_patience
from harkback.models.protocols import Embedder
from harkback.models.spec import ModelSpec
from harkback.storage import Database, RecordRow, read_space
from harkback.storage.tables import vectors
from harkback.storage.tables.chunks import load_chunks
from harkback.storage.tables.records import load_versions
from harkback.storage.tables.spaces import changing
from harkback.storage.tables.vectors import EmbedderRow

EmbedderArgument = Embedder | str | os.PathLike[str]
Progress = Callable[[int, int], object]
"""Called with how many vectors or messages are done, and how many there are to do in all."""

_BATCH = 64
_MAX_DIMENSIONS = 16_000
_IDS_SHOWN = 50
# A query's gist is at its start, and the model's time grows with its length.
_QUERY_CHARACTERS = 2000

_log = logging.getLogger("harkback")


class QueryVector(NamedTuple):
    vector: NDArray[np.float32]
    generation: int
    """Counts changes of the store's embedder. Only vectors of one generation are comparable."""
    extras: NDArray[np.float32] | None = None
    """The vectors of the texts that were embedded along with it, if any were."""


class PendingChunk(NamedTuple):
    """A chunk whose vector is pending."""

    chunk: int
    row: RecordRow
    start: int
    stop: int

    @property
    def passage(self) -> str:
        return passage(self.row.text[self.start : self.stop], self.row.author, self.row.title)


class Rejected:
    """The chunks that a working model has failed on. They stay pending."""

    def __init__(self) -> None:
        self.chunks: dict[int, str] = {}
        self._first_error: ModelError | None = None

    def add(self, chunk: int, id: str, error: ModelError) -> None:
        self.chunks[chunk] = id
        self._first_error = self._first_error or error

    def report(self, space: str) -> None:
        if ids := list(dict.fromkeys(self.chunks.values())):
            more = f" and {len(ids) - _IDS_SHOWN:,} more" if len(ids) > _IDS_SHOWN else ""
            _log.warning(
                "The embedder rejected text in these records of the space %r, so only keywords "
                "find that text: %s%s. %s `harkback optimize` tries them again.",
                *(space, ", ".join(ids[:_IDS_SHOWN]), more, self._first_error),
            )


class EmbedderChoice:
    """An embedder as a caller gave it. One given by name loads only when it is needed."""

    def __init__(self, given: EmbedderArgument) -> None:
        self._spec: ModelSpec | None = None
        if isinstance(given, str | os.PathLike):
            self._spec = ModelSpec.parse(given)
            self.identity = EmbedderRow(self._spec.name, self._spec.revision, None, loadable=True)
            self._model = Lazy(self._load)
        elif type(given) is OpenAIEmbedder:  # A subclass may give vectors that its name does not.
            self.identity = EmbedderRow(given.name, None, None, loadable=True)
            self._model = Lazy(lambda: given)
        else:
            self.identity = _identity(given, loadable=False)
            self._model = Lazy(lambda: given)

    @classmethod
    def remembered(cls, stored: EmbedderRow) -> "EmbedderChoice":
        if not stored.loadable:
            raise ModelError(
                f"This store's embedder, {stored}, is a program's own object. Pass it as "
                "Store(embedder=...), or change it with `harkback reindex --embedder NAME`."
            )
        try:
            choice = cls(stored.name)
        except InvalidInputError as error:
            raise ModelError(
                f"This store's embedder was in the folder {stored.name}, which is gone. "
                "Put it back, or change it with `harkback reindex --embedder NAME`."
            ) from error
        choice.pin(stored)
        return choice

    def pin(self, stored: EmbedderRow) -> None:
        """Resolve a bare model name to the store's revision, whatever the hub has by now."""
        spec = self._spec
        if (
            spec
            and spec.name == stored.name
            and stored.loadable
            and not (spec.revision or spec.is_folder)
        ):
            self._spec = replace(spec, revision=stored.revision)

    def load(self, *, retry_now: bool = False) -> Embedder:
        """Load the model. Afterwards `identity` is complete, but for an endpoint's dimensions."""
        return self._model.get(retry_now=retry_now)

    def fits(self, stored: EmbedderRow) -> bool:
        """Return whether this is the stored embedder, comparing all that is known of both."""
        if self.identity.name != stored.name:
            return False
        if (
            self._spec
            and self._spec.revision
            and stored.revision not in (None, self._spec.revision)
        ):
            self.load()  # A tag or branch may resolve to the stored commit.
        pairs = [
            (self.identity.revision, stored.revision),
            (self.identity.dimensions, stored.dimensions),
        ]
        return all(ours == theirs for ours, theirs in pairs if None not in (ours, theirs))

    def require(self, stored: EmbedderRow) -> None:
        if not self.fits(stored):
            raise _mismatch(stored, self.identity)

    def _load(self) -> Embedder:
        assert self._spec is not None
        embedder = load_embedder(self._spec)
        if not self._spec.is_endpoint:  # Its dimensions would cost every process a request.
            self.identity = _identity(embedder, loadable=True)
        return embedder


def _mismatch(stored: EmbedderRow, ours: EmbedderRow) -> EmbedderMismatchError:
    return EmbedderMismatchError(
        f"This store's embedder is {stored}, not {ours}. Open it with that one, "
        "or change it with `harkback reindex --embedder NAME` or Store(path).reindex(embedder)."
    )


def _confirmed(row: EmbedderRow, embedded: NDArray[np.float32]) -> EmbedderRow:
    """Return the row with the dimensions of its model's vectors, which must be any that it has."""
    if row.dimensions == (dimensions := embedded.shape[-1]):
        return row
    if row.dimensions:
        raise _mismatch(row, replace(row, dimensions=dimensions))
    if dimensions > _MAX_DIMENSIONS:
        raise ModelError(f"{row} has over {_MAX_DIMENSIONS:,} dimensions. Ask it for fewer.")
    return replace(row, dimensions=dimensions)


def _identity(embedder: Embedder, *, loadable: bool) -> EmbedderRow:
    needed = ("name", "dimensions", "embed_documents", "embed_query")
    if missing := [name for name in needed if not hasattr(embedder, name)]:
        raise InvalidInputError(
            f"embedder is {shown(embedder)}, which has no {missing[0]}. "
            f"Pass a model's name, or an object with {', '.join(needed)}."
        )
    return EmbedderRow(
        validation.label(embedder.name, "The embedder's name"),
        validation.optional_label(getattr(embedder, "revision", None), "The embedder's revision"),
        validation.whole_number(
            embedder.dimensions, "The embedder's dimensions", 1, _MAX_DIMENSIONS
        ),
        loadable,
    )


class Embedding:
    def __init__(self, database: Database, given: EmbedderChoice | None) -> None:
        self._database = database
        self._given = given
        self._remembered: tuple[int, EmbedderChoice] | None = None
        self._lock = threading.Lock()
        self._for_queries: tuple[Embedder, EmbedderRow] | None = None
        self._last_warning = ""
        self._loader: BackgroundLoader[Embedder] | None = None
        if given:
            stored = self.stored()
            given.pin(stored)
            given.require(stored)

    def load_in_background(self) -> None:
        """From now on, treat a model that is slow to load as missing until it has loaded."""
        self._loader = self._loader or BackgroundLoader()

    @property
    def loads_in_background(self) -> bool:
        return self._loader is not None

    def prepared_model(self) -> ModelSpec | None:
        """Return the store's model, or None if it cannot be loaded by name.

        Raises ModelError if it would have to be downloaded first.
        """
        stored = self.stored()
        if not stored.loadable or (os.path.isabs(stored.name) and not os.path.isdir(stored.name)):
            return None
        spec = ModelSpec.parse(stored.name)
        spec = spec if spec.is_folder else replace(spec, revision=stored.revision)
        require_prepared(spec)
        return spec

    def embed_query(self, query: str, extras: Sequence[str] = ()) -> QueryVector:
        """Embed a query, and `extras` as documents only if that saves a request for them."""
        embedder, row = self._for_queries or self.current()
        query, others = query[:_QUERY_CHARACTERS], None
        if extras and type(embedder) is OpenAIEmbedder:
            together = partial(embed_query_and_documents, embedder, query, extras)
            both = checked.embeddings(embedder, together, 1 + len(extras))
            vector, others = both[0], both[1:]
        else:
            vector = checked.embed_query(embedder, query)
        return QueryVector(vector, _confirmed(row, vector).generation, others)

    def invalidate(self) -> None:
        """Make the next query check again which embedder the store has."""
        self._for_queries = None

    def embed_written(self, space: str, chunks: Sequence[PendingChunk]) -> None:
        """Embed chunks that have just committed. A failure is logged, and leaves them pending."""
        # A single chunk is not retried by itself, or a model that times out would do so twice.
        rejected = Rejected() if len(chunks) > 1 else None
        try:
            for start in range(0, len(chunks), _BATCH):
                self._embed(space, chunks[start : start + _BATCH], rejected)
        except HarkbackError as error:
            if str(error) != self._last_warning:
                self._last_warning = str(error)
                _log.warning(
                    "Saved, and findable by keyword; `harkback optimize` adds the vectors. %s",
                    error,
                )
        if rejected:
            rejected.report(space)

    @with_patience(INSISTENT)
    def embed_pending(self, spaces: Sequence[str], progress: Progress | None) -> bool:
        """Embed pending chunks, newest first. Return False if the model rejected every text.

        Each batch commits, so a stopped run resumes where it was.
        """
        self._database.require_writable()
        with self._database.read() as tx:
            backlog = {name: vectors.count_pending(tx, read_space(tx, name)) for name in spaces}
        done, refused, total = 0, 0, sum(backlog.values())
        if total:
            self.current(retry_now=True)
        for name, remaining in backlog.items():
            rejected = Rejected()
            # Bounded by the backlog, or a steady writer would keep this going for ever.
            while remaining > 0:
                chunks = self._next_pending(name, min(self._batch_size(), remaining), rejected)
                self._embed(name, chunks, rejected)
                step = len(chunks) or remaining
                done, remaining = done + step, remaining - step
                if progress:
                    progress(done, total)
            rejected.report(name)
            refused += len(rejected.chunks)
        return refused < total or not total

    @with_patience(INSISTENT)
    def switch_to(self, choice: EmbedderChoice) -> None:
        """Make `choice` the store's embedder. If it is already, the existing vectors are kept."""
        choice.pin(self.stored())
        # Prove that the new model works before giving up the vectors of the old one.
        vector = checked.embed_query(choice.load(), "probe")
        choice.identity = _confirmed(choice.identity, vector)
        with self._database.write() as tx:
            stored = vectors.read_embedder(tx)
            if not choice.fits(stored):
                vectors.discard_all_vectors(tx)
                vectors.write_embedder(
                    tx, replace(choice.identity, generation=stored.generation + 1)
                )
        self._given = choice
        self.invalidate()

    def _batch_size(self) -> int:
        """Save each of a server's answers, since a hook may not live to see the next."""
        model, _ = self.current()
        return min(_BATCH, texts_per_request(model)) if type(model) is OpenAIEmbedder else _BATCH

    def _next_pending(self, space: str, count: int, rejected: Rejected) -> list[PendingChunk]:
        with self._database.read() as tx:
            newest = vectors.newest_pending(tx, read_space(tx, space), count + len(rejected.chunks))
            chunks = load_chunks(tx, [key for key in newest if key not in rejected.chunks][:count])
            rows = load_versions(tx, {chunk.version for chunk in chunks})
        return [
            PendingChunk(each.chunk, rows[each.version], each.start, each.stop) for each in chunks
        ]

    def _embed(
        self, space_name: str, chunks: Sequence[PendingChunk], rejected: Rejected | None
    ) -> None:
        """Embed and save one batch. With `rejected`, a failing text is noted there and skipped."""
        if not chunks:
            return
        embedder, used = self.current()
        texts = [chunk.passage for chunk in chunks]
        if rejected is None:
            embedded = checked.embed_documents(embedder, texts)
        else:
            embedded, failures = checked.embed_accepted(embedder, texts)
            for place, error in failures.items():
                rejected.add(chunks[place].chunk, chunks[place].row.id, error)
            chunks = [chunk for place, chunk in enumerate(chunks) if place not in failures]
        used = _confirmed(used, embedded)
        with changing(self._database, space_name, derived=True) as (tx, space):
            stored = vectors.read_embedder(tx)
            if stored.dimensions is None and stored.generation == used.generation:
                vectors.write_embedder(tx, stored := used)
                centres.discard(used.name)  # The server may now have another model by that name.
            if stored != used:
                raise ModelError(f"Another process changed the embedder to {stored}. Try again.")
            vectors.save_vectors(tx, space, [chunk.chunk for chunk in chunks], embedded)

    def current(self, *, retry_now: bool = False) -> tuple[Embedder, EmbedderRow]:
        """Return the loaded embedder, and the store's row for it with the unknowns filled in."""
        stored = self.stored()
        choice = self._given or self._follow(stored)
        load = partial(choice.load, retry_now=retry_now)
        embedder = self._loader.get(choice, load) if self._loader else load()
        choice.require(stored)
        if stored.dimensions is None:
            stored = replace(
                choice.identity, loadable=stored.loadable, generation=stored.generation
            )
        else:
            self._for_queries = embedder, stored
        return embedder, stored

    def _follow(self, stored: EmbedderRow) -> EmbedderChoice:
        with self._lock:
            if self._remembered is None or self._remembered[0] != stored.generation:
                self._remembered = stored.generation, EmbedderChoice.remembered(stored)
            return self._remembered[1]

    def stored(self) -> EmbedderRow:
        with self._database.read() as tx:
            return vectors.read_embedder(tx)
