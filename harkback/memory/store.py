"""The Store: the one entry point for programs and for every front end."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from harkback.core import validation
from harkback.core.embedding import EmbedderArgument, EmbedderChoice, Embedding, Progress
from harkback.core.filters import Selection, checked_scope, checked_selection
from harkback.core.kinds import Remembered
from harkback.core.location import checked_location
from harkback.core.results import Imported, Record, Stats, Version, record_fields
from harkback.core.state import Core
from harkback.core.statements import clear_backlog
from harkback.core.validation import Expiry, Moment, OneOrMore
from harkback.errors import InvalidInputError, ModelError, shown
from harkback.indexes.indexer import Indexer
from harkback.indexes.vector.lance import require_lancedb
from harkback.memory import lookup
from harkback.memory.deleting import erasing, forgetting
from harkback.memory.deleting.receipts import AuditEntry, ErasePlan, Receipt, audit_entries
from harkback.memory.deleting.scrubbing import Scrubber
from harkback.memory.deleting.targets import TargetOptions, checked_target, require_criteria
from harkback.memory.kinds.memories import Memories
from harkback.memory.kinds.remembering import new_memories, new_memory, write_memories
from harkback.memory.kinds.similarity import near_duplicates
from harkback.memory.learning.report import Learned
from harkback.memory.maintenance import check, optimize
from harkback.memory.maintenance.check import CheckReport
from harkback.memory.maintenance.copy import back_up
from harkback.memory.session import Session
from harkback.memory.sessions.handle import Sessions
from harkback.memory.transfer.export import File, export
from harkback.memory.transfer.restore import restore_file
from harkback.models.protocols import Reranker
from harkback.models.spec import DEFAULT_EMBEDDER
from harkback.retrieval.candidates.cache import ScopeCache
from harkback.retrieval.context.block import Budget, Context
from harkback.retrieval.context.build import build_context
from harkback.retrieval.context.judge import judge_loader
from harkback.retrieval.context.profile import Profile, Profiles
from harkback.retrieval.diagnosis import Diagnosis, diagnose
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.query.embedder import QueryEmbedder
from harkback.retrieval.ranking.rerank import lazy_reranker
from harkback.retrieval.request import RecallOptions, recall_request
from harkback.retrieval.results import Hits
from harkback.storage import Transaction
from harkback.storage.backends import open_database
from harkback.storage.tables.vectors import write_embedder

if TYPE_CHECKING:
    from harkback.memory.learning.reading_list import ReadingList


class Store:
    """Memory in a folder or in PostgreSQL. Threads may share a Store, and processes a location."""

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        space: str = "default",
        embedder: EmbedderArgument | None = None,
        reranker: Reranker | str | os.PathLike[str] | None = None,
        index: Literal["auto", "lancedb"] = "auto",
        create: bool = True,
        redact: bool = False,
    ) -> None:
        """Open the store in a folder or at a `postgresql://` URL, creating it if `create`.

        `space` is the tenant: no call reads or writes another space's records. `embedder` and
        `reranker` are model names or objects; the default embedder is the one that the store was
        made with. `index="auto"` chooses how to search by size, and `"lancedb"` uses a vector
        table at any size. With `redact`, API keys, private keys and passwords are removed from
        every record written.
        """
        place, space = checked_location(location), validation.label(space, "space")
        always_indexed = validation.choice(index, "index", ("auto", "lancedb")) == "lancedb"
        if always_indexed and isinstance(place, Path):
            require_lancedb()
        redact = validation.flag(redact, "redact")
        given = None if embedder is None else EmbedderChoice(embedder)
        reranking = lazy_reranker(reranker)

        def initialise(tx: Transaction) -> None:
            write_embedder(tx, (given or EmbedderChoice(DEFAULT_EMBEDDER)).identity)

        database = open_database(place, initialise if create else None)
        try:
            indexer = Indexer(database, space, always=always_indexed)
            self._core = Core(database, space, Embedding(database, given), indexer, redact)
            self._scrubber = Scrubber(database)
            self._scrubber.resume_unfinished()
            clear_backlog(database, space)
        except BaseException:
            database.close()
            raise
        self._cache = ScopeCache(self._core)
        self._pipeline = Pipeline(
            self._core, self._cache, QueryEmbedder(self._core.embedding), reranking
        )
        self._load_judge = judge_loader(self._core.embedding)
        self._profiles = Profiles(self._core)
        self.sessions = Sessions(self._core, self.recall)
        self.memories = Memories(self._core)

    @property
    def location(self) -> Path | str:
        """The store's folder, or its URL without the password."""
        return self._core.database.location

    @property
    def space(self) -> str:
        """The name of the space that this Store reads and writes."""
        return self._core.space

    def session(self, name: str) -> Session:
        """Return a handle on the session with this `/`-separated name, such as `alice/trip`."""
        return Session(self._core, name, self.recall)

    def remember(
        self,
        text: str,
        *,
        session: str = "default",
        type: str = "note",
        title: str | None = None,
        key: str | None = None,
        author: str | None = None,
        at: Moment | None = None,
        expires_at: Expiry | None = None,
        tags: str | Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        pinned: bool | None = None,
        if_newer: bool = False,
        defer: bool = False,
    ) -> Remembered:
        """Save a memory. `type` is fact, preference, note, task or a name of your own.

        With a `key`, it replaces the session's memory with that key, which stays as history. With
        `if_newer` too, one dated before that memory goes into its history instead. Without a key,
        saving a text that the session already has adds nothing. The result's `outcome` says which
        happened, and its `similar` lists near-duplicates to merge. A `pinned` memory comes first
        in the profile; by default an existing pin stays. `expires_at` is a time, or a duration from
        now such as `"30d"`.
        """
        given = {"text": text, "type": type, "title": title, "key": key, "author": author, "at": at}
        rest = {"expires_at": expires_at, "tags": tags, "metadata": metadata, "pinned": pinned}
        new = new_memory({**given, **rest, "session": session, "if_newer": if_newer})
        ((row, outcome),) = write_memories(self._core, [new], defer=defer)
        similar = near_duplicates(self._core, self.recall, row, by_meaning=not defer)
        return Remembered(**record_fields(row), outcome=outcome, similar=similar)

    def remember_many(
        self,
        memories: Iterable[Mapping[str, Any]],
        *,
        session: str = "default",
        defer: bool = False,
    ) -> list[Remembered]:
        """Save memories in one transaction. Each is a dictionary of the arguments of `remember`.

        `session` is for those that name none. Near-duplicates are not looked for.
        """
        written = write_memories(self._core, new_memories(memories, session), defer=defer)
        return [Remembered(**record_fields(row), outcome=how, similar=[]) for row, how in written]

    def get(self, id: str, *, prefix: OneOrMore = None, as_of: Moment | None = None) -> Record:
        """Return the record with this id. Raises NotFoundError if there is none under `prefix`."""
        return lookup.get(self._core, id, checked_scope(prefix, as_of))

    def history(self, id: str, *, prefix: OneOrMore = None) -> list[Version]:
        """Return a record's versions, oldest first."""
        return lookup.history(self._core, id, checked_scope(prefix))

    def records(
        self,
        *,
        forgotten: bool = False,
        limit: int | None = 50,
        offset: int = 0,
        **selection: Unpack[Selection],
    ) -> list[Record]:
        """List records, newest first, with the filters of `recall`.

        With `forgotten`, list the forgotten records instead.
        """
        return lookup.list_records(self._core, selection, validation.page(limit, offset), forgotten)

    def mark(self) -> datetime:
        """Return a store time for `as_of` that is after every past change and before the next."""
        with self._core.changing() as (_, space):
            return validation.from_stored_time(space.clock)

    def recall(
        self,
        query: str,
        *,
        k: int = 10,
        rerank: bool = False,
        explain: bool = False,
        min_confidence: float = 0.0,
        **options: Unpack[RecallOptions],
    ) -> Hits:
        """Return the `k` records that best answer `query`, best first.

        Scope and filters apply before ranking: `prefix`, `session`, `chat_id`, `kind`, `role`,
        `author`, `type`, `tags`, `since`, `until`, `metadata`, `where` and `as_of`. `where` is a
        filter on metadata in MongoDB's syntax, such as `{"price": {"$gte": 100}}`. `mode` is
        hybrid, keyword or vector. `now` is the time that phrases such as "last week" are relative
        to. `recent` holds the last few messages, as for `add_many`, which are used if the query
        cannot stand alone. Hits below `min_confidence` are left out. The result's `notes` say when
        it may be incomplete.
        """
        request = recall_request(query, options, k=k, rerank=rerank, min_confidence=min_confidence)
        return self._pipeline.recall(request, explain=explain)

    def context(
        self,
        query: str,
        *,
        max_tokens: int = 1000,
        count_tokens: Callable[[str], int] | None = None,
        min_relevance: float = 1.0,
        profile: bool | None = None,
        rerank: bool = False,
        **options: Unpack[RecallOptions],
    ) -> Context:
        """Return a block of quoted records to put in a prompt, or "" if none is relevant.

        The block never exceeds `max_tokens`, as measured by `count_tokens` (by default an estimate
        that errs high). Raise `min_relevance` to get an empty block more often; at 0 every hit
        counts as relevant. With `profile=True` the block starts with the profile. Unless it is
        False, a query such as "what do you know about me?" gets the profile alone. The other
        arguments are those of `recall`.
        """
        return build_context(
            self._pipeline,
            recall_request(query, options, rerank=rerank),
            self._load_judge,
            self._profiles,
            Budget(max_tokens, count_tokens),
            min_relevance=min_relevance,
            profile=profile,
        )

    def profile(
        self,
        *,
        max_tokens: int = 500,
        count_tokens: Callable[[str], int] | None = None,
        **selection: Unpack[Selection],
    ) -> Profile:
        """Return a block of what an agent should know unasked. It needs no query and no model.

        Pinned memories come first, then facts and preferences, then the person's own lasting
        statements. The text stays the same until one of those changes. It takes the scope and
        filters of `recall`: in a group chat, `author` says whose profile it is.
        """
        budget = Budget(max_tokens, count_tokens)
        return self._profiles.block(*checked_selection(selection), budget)

    def learn(
        self,
        *,
        prefix: str,
        llm: Callable[[list[dict[str, str]]], str] | str | None = None,
        max_tokens: int = 200_000,
        reread: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Learned:
        """Have a language model turn one person's or project's new messages into facts.

        They are saved in the session named `prefix`. `llm` is a function from chat messages to a
        reply, or a name: `openai:MODEL`, `anthropic:MODEL`, or either followed by `@URL`. It stops
        at about `max_tokens`, and the next call goes on from there. `reread` also reads the
        messages in which an earlier call found nothing. A dry run saves nothing, and with no `llm`
        it only counts the messages and tokens to send.
        """
        from harkback.memory.learning.run import learn  # Most programs never need it.

        options = {"reread": reread, "dry_run": dry_run}
        return learn(self._reading_list, prefix, llm, max_tokens, progress=progress, **options)

    def _reading_list(self, prefix: str, reread: bool, dry_run: bool) -> "ReadingList":
        from harkback.memory.learning.reading_list import StoredReadingList

        return StoredReadingList(self._core, prefix, reread, dry_run)

    def why(
        self,
        query: str,
        id: str,
        *,
        k: int = 10,
        rerank: bool = False,
        min_confidence: float = 0.0,
        **options: Unpack[RecallOptions],
    ) -> Diagnosis:
        """Explain why a recall with these arguments does or does not return the record `id`."""
        request = recall_request(query, options, k=k, rerank=rerank, min_confidence=min_confidence)
        return diagnose(self._pipeline, request, validation.label(id, "id"))

    def forget(
        self, id: OneOrMore = None, *, dry_run: bool = False, **target: Unpack[TargetOptions]
    ) -> Receipt:
        """Hide records from every read, at every `as_of`, until they are restored.

        Select them with `id`, `prefix`, `session`, `before`, `older_than`, `tags`, `metadata`,
        `where`, `author` or `expired=True`, and narrow with `kind`. A record must match them all.
        `everything=True` selects the whole space.
        """
        selected = require_criteria(checked_target(id, target), "forget")
        return forgetting.forget(self._core, selected, dry_run=dry_run)

    def restore(
        self,
        id: OneOrMore = None,
        *,
        receipt: str | None = None,
        dry_run: bool = False,
        **target: Unpack[TargetOptions],
    ) -> Receipt:
        """Undo `forget`, for the records selected or for those that the `receipt` id hid."""
        selected = checked_target(id, target)
        selected = selected if receipt is not None else require_criteria(selected, "restore")
        return forgetting.restore(self._core, selected, receipt, dry_run=dry_run)

    def plan_erase(
        self, id: OneOrMore = None, *, old_versions: bool = False, **target: Unpack[TargetOptions]
    ) -> ErasePlan:
        """Show what `erase` would remove, forgotten or not. Select records as for `forget`.

        With `old_versions`, the plan covers only versions that later ones replaced, and `before` or
        `older_than` refers to when they were replaced.
        """
        selected = require_criteria(checked_target(id, target, old_versions=old_versions), "erase")
        return erasing.plan(self._core, selected)

    def erase(self, token: str, *, defer: bool = False) -> AuditEntry:
        """Remove what a plan showed from every file of the store. This cannot be undone.

        `token` is the plan's. Raises ConflictError if the same selection now covers other records.
        If a reader delays the last step, the entry is not `complete`, and its `notes` say what
        happens next. With `defer`, the records are deleted at once, but the entry is not `complete`
        until `optimize`, a server or a later erasure has rewritten the files.
        """
        return erasing.erase(self._core, token, self._scrubber, defer=defer)

    def audit(self, *, limit: int | None = 50, offset: int = 0) -> list[AuditEntry]:
        """List this space's forgets, restores and erasures, newest first."""
        return audit_entries(self._core, validation.page(limit, offset))

    def export(self, file: File, *, prefix: OneOrMore = None) -> int:
        """Write this space as JSON Lines to a new path or an open file. Returns the record count.

        History and forgotten records are included, and vectors are not.
        """
        return export(self._core, file, checked_scope(prefix))

    def import_(
        self, file: File, *, prefix: str | None = None, dry_run: bool = False, defer: bool = False
    ) -> Imported:
        """Import an export, all of it or none. `prefix` goes in front of each session's name.

        Existing records are kept, and records that were forgotten or erased here do not come back.
        """
        return restore_file(self._core, file, prefix, dry_run=dry_run, defer=defer)

    def backup(self, folder: str | os.PathLike[str]) -> Path:
        """Copy the whole store, with its vectors, to a new folder. It may stay in use meanwhile."""
        return back_up(self._core.database, folder)

    def check(self, *, repair: bool = False) -> CheckReport:
        """Verify every space. `repair` rebuilds indexes and chunks; call `reindex()` after it."""
        return check.check(self._core, repair=validation.flag(repair, "repair"))

    def stats(self) -> Stats:
        """Return this space's counts, and the store's embedder and format."""
        return optimize.stats(self._core)

    def optimize(self, *, progress: Progress | None = None) -> Stats:
        """Embed this space's pending vectors, update its indexes, and compact the store."""
        self._scrubber.finish_or_warn()
        try:
            self._core.embedding.embed_pending([self.space], progress)
        except ModelError:
            optimize.refresh_indexes(self._core)  # They need no model.
            raise
        optimize.refresh_indexes(self._core)
        return self.stats()

    def reindex(
        self, embedder: EmbedderArgument | None = None, *, progress: Progress | None = None
    ) -> Stats:
        """Change the embedder of the whole store, and embed every space again.

        If it is interrupted, call it again, with the same embedder or none, and it resumes.
        Meanwhile, records without a vector are found by keyword.
        """
        if embedder is not None:
            self._core.embedding.switch_to(EmbedderChoice(embedder))
        optimize.embed_every_space(self._core, progress)
        return self.optimize()

    def close(self) -> None:
        """Close the store's connections and stop its background threads."""
        self._core.indexer.close()
        self._cache.close()
        self._scrubber.close()
        self._core.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store({str(self.location)!r}, space={self.space!r})"


def checked_store(store: object) -> Store:
    if not isinstance(store, Store):
        raise InvalidInputError(f"store is {shown(store)}. Pass an open Store.")
    return store


def core_of(store: object) -> Core:
    """Return a Store's core, for Harkback's own modules. Front ends never call this."""
    return checked_store(store)._core
