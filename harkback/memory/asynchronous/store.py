"""The Store for asyncio programs: the same calls, each run on a worker thread."""

import asyncio
import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, Self

from harkback.core import validation
from harkback.core.embedding import EmbedderArgument
from harkback.errors import InvalidInputError, StoreError, shown
from harkback.memory.asynchronous.handles import (
    AsyncHandle,
    AsyncMemories,
    AsyncSession,
    AsyncSessions,
    awaited,
)
from harkback.memory.asynchronous.worker import Worker
from harkback.memory.store import Store
from harkback.models.protocols import Reranker

# A separate pool: writers waiting for the lock must not fill the default one, which does DNS.
_THREADS = 16


class AsyncStore(AsyncHandle[Store]):
    """A `Store` whose methods are awaited. It opens at `async with`, or else at its first call.

    Cancelling a call returns at once, but a call that has started runs to its end, so a write may
    still commit. Only `optimize`, `reindex` and `learn` stop early, and they can be resumed.
    """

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
        """Take the same arguments as `Store`, without opening the store yet."""
        opener = functools.partial(
            Store,
            location,
            space=space,
            embedder=embedder,
            reranker=reranker,
            index=index,
            create=create,
            redact=redact,
        )
        self._space = validation.label(space, "space")
        self._start(opener)

    def _start(self, opener: Callable[[], Store]) -> None:
        worker = Worker(opener, ThreadPoolExecutor(_THREADS, thread_name_prefix="harkback-async"))
        super().__init__(worker, lambda store: store)
        self.sessions = AsyncSessions(worker, lambda store: store.sessions)
        self.memories = AsyncMemories(worker, lambda store: store.memories)

    @property
    def sync(self) -> Store:
        """The underlying `Store`, once it is open, for code that runs on other threads."""
        if self._worker.opened is None:
            raise StoreError("This store is not open yet. Use `async with`, or await its open().")
        return self._worker.opened

    @property
    def location(self) -> Path | str:
        return self.sync.location

    @property
    def space(self) -> str:
        return self._space

    def session(self, name: str) -> AsyncSession:
        """Return a handle on the session with this `/`-separated name, such as `alice/trip`."""
        return AsyncSession(self._worker, name)

    remember = awaited(Store.remember)
    remember_many = awaited(Store.remember_many)
    get = awaited(Store.get)
    history = awaited(Store.history)
    records = awaited(Store.records)
    mark = awaited(Store.mark)
    recall = awaited(Store.recall)
    context = awaited(Store.context)
    profile = awaited(Store.profile)
    learn = awaited(Store.learn)
    why = awaited(Store.why)
    forget = awaited(Store.forget)
    restore = awaited(Store.restore)
    plan_erase = awaited(Store.plan_erase)
    erase = awaited(Store.erase)
    audit = awaited(Store.audit)
    export = awaited(Store.export)
    import_ = awaited(Store.import_)
    backup = awaited(Store.backup)
    check = awaited(Store.check)
    stats = awaited(Store.stats)
    optimize = awaited(Store.optimize)
    reindex = awaited(Store.reindex)

    async def open(self) -> Self:
        """Open the store now, so that a wrong location or embedder fails before the first call."""
        await self._worker.run(lambda store: None)
        return self

    async def close(self) -> None:
        """Reject new calls, wait for running ones, and close. Cancelling this does not stop it."""
        await self._worker.close()

    async def __aenter__(self) -> Self:
        try:
            return await self.open()
        except asyncio.CancelledError:
            self._worker.close()  # Opening continues on its thread, and __aexit__ will not run.
            raise

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        opened = self._worker.opened
        return f"Async{opened!r}" if opened else f"<AsyncStore space={self.space!r}, not open yet>"


def worker_of(store: object) -> Worker:
    """Return a worker for a Store or an AsyncStore. The adapters accept both and close neither."""
    if isinstance(store, AsyncStore):
        return store._worker
    if not isinstance(store, Store):
        raise InvalidInputError(f"store is {shown(store)}. Pass a Store or an AsyncStore.")
    return Worker(lambda: store)
