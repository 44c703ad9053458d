"""Async versions of a Store's handles. Methods copy the sync method's signature and docstring."""

import functools
import inspect
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from harkback.core import validation
from harkback.core.embedding import Progress
from harkback.core.validation import Moment
from harkback.memory.asynchronous.worker import AbandonedError, Worker
from harkback.memory.kinds.delegations import Delegations
from harkback.memory.kinds.files import Files, FilesView
from harkback.memory.kinds.memories import Memories
from harkback.memory.kinds.qa import QA
from harkback.memory.kinds.snapshots import Snapshots
from harkback.memory.kinds.tools import Tools
from harkback.memory.kinds.traces import Traces
from harkback.memory.session import Session
from harkback.memory.sessions.handle import Sessions
from harkback.memory.store import Store

_Handle = TypeVar("_Handle", covariant=True)
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class AsyncHandle(Generic[_Handle]):
    """Looks up its sync handle at each call, because the store may not be open yet."""

    def __init__(self, worker: Worker, find: Callable[[Store], _Handle]) -> None:
        self._worker = worker
        self._find = find


def awaited(
    method: Callable[Concatenate[_Handle, _Parameters], _Result],
) -> Callable[Concatenate[AsyncHandle[_Handle], _Parameters], Coroutine[Any, Any, _Result]]:
    reports_progress = "progress" in inspect.signature(method).parameters

    @functools.wraps(method)
    async def call(self: AsyncHandle[_Handle], /, *arguments: Any, **options: Any) -> _Result:
        abandoned = threading.Event()
        if reports_progress:
            options["progress"] = _cancellable(abandoned, options.get("progress"))

        def run(store: Store) -> _Result:
            # By name, since a RemoteStore's handles override the method.
            own: Callable[..., _Result] = getattr(self._find(store), method.__name__)
            return own(*arguments, **options)

        return await self._worker.run(run, abandoned)

    return call


def _cancellable(abandoned: threading.Event, progress: Progress | None) -> Progress:
    """Wrap a progress callback so that a cancelled call stops after its current batch."""

    def report(done: int, total: int) -> None:
        if abandoned.is_set():
            raise AbandonedError
        if progress:
            progress(done, total)

    return report


class AsyncMemories(AsyncHandle[Memories]):
    get = awaited(Memories.get)
    update = awaited(Memories.update)
    deactivate = awaited(Memories.deactivate)
    activate = awaited(Memories.activate)
    pin = awaited(Memories.pin)
    unpin = awaited(Memories.unpin)
    revert = awaited(Memories.revert)
    extract = awaited(Memories.extract)
    find = awaited(Memories.find)
    similar = awaited(Memories.similar)
    list = awaited(Memories.list)


class AsyncSessions(AsyncHandle[Sessions]):
    set = awaited(Sessions.set)
    get = awaited(Sessions.get)
    rename = awaited(Sessions.rename)
    touch = awaited(Sessions.touch)
    move = awaited(Sessions.move)
    activate = awaited(Sessions.activate)
    active = awaited(Sessions.active)
    search = awaited(Sessions.search)
    count = awaited(Sessions.count)
    delete = awaited(Sessions.delete)
    restore = awaited(Sessions.restore)
    list = awaited(Sessions.list)


class AsyncTools(AsyncHandle[Tools]):
    get = awaited(Tools.get)
    finish = awaited(Tools.finish)
    set_status = awaited(Tools.set_status)
    list = awaited(Tools.list)


class AsyncSnapshots(AsyncHandle[Snapshots]):
    save = awaited(Snapshots.save)
    compact = awaited(Snapshots.compact)
    get = awaited(Snapshots.get)
    read = awaited(Snapshots.read)
    list = awaited(Snapshots.list)


class AsyncFilesView(AsyncHandle[FilesView]):
    read = awaited(FilesView.read)
    get = awaited(FilesView.get)
    ls = awaited(FilesView.ls)
    grep = awaited(FilesView.grep)


class AsyncFiles(AsyncHandle[Files]):
    read = awaited(Files.read)
    get = awaited(Files.get)
    ls = awaited(Files.ls)
    grep = awaited(Files.grep)
    write = awaited(Files.write)
    edit = awaited(Files.edit)
    forget = awaited(Files.forget)

    def as_of(self, moment: Moment) -> AsyncFilesView:
        """Return a read-only view of the scratchpad as it was at this store time."""
        validation.moment(moment, "as_of")
        return AsyncFilesView(self._worker, lambda store: self._find(store).as_of(moment))


class AsyncQA(AsyncHandle[QA]):
    add = awaited(QA.add)
    get = awaited(QA.get)
    update = awaited(QA.update)
    rate = awaited(QA.rate)
    set_graph_context = awaited(QA.set_graph_context)
    graph_context = awaited(QA.graph_context)
    history = awaited(QA.history)
    list = awaited(QA.list)


class AsyncTraces(AsyncHandle[Traces]):
    add = awaited(Traces.add)
    get = awaited(Traces.get)
    list = awaited(Traces.list)


class AsyncDelegations(AsyncHandle[Delegations]):
    create = awaited(Delegations.create)
    complete = awaited(Delegations.complete)
    fail = awaited(Delegations.fail)
    get = awaited(Delegations.get)
    list = awaited(Delegations.list)


class AsyncSession(AsyncHandle[Session]):
    """A `Session` whose methods are awaited. Get one from `AsyncStore.session`."""

    def __init__(self, worker: Worker, name: str) -> None:
        self._name = name = validation.session_name(name)
        super().__init__(worker, lambda store: store.session(name))
        self.tools = AsyncTools(worker, lambda store: store.session(name).tools)
        self.snapshots = AsyncSnapshots(worker, lambda store: store.session(name).snapshots)
        self.files = AsyncFiles(worker, lambda store: store.session(name).files)
        self.qa = AsyncQA(worker, lambda store: store.session(name).qa)
        self.traces = AsyncTraces(worker, lambda store: store.session(name).traces)
        self.delegations = AsyncDelegations(worker, lambda store: store.session(name).delegations)

    @property
    def name(self) -> str:
        return self._name

    add = awaited(Session.add)
    add_many = awaited(Session.add_many)
    import_ = awaited(Session.import_)
    messages = awaited(Session.messages)
    window = awaited(Session.window)

    def __repr__(self) -> str:
        return f"AsyncSession({self.name!r})"
