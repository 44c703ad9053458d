"""mem0's `AsyncMemory`: the calls of `Memory`, each run on a worker thread."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from harkback import AsyncStore, Store
from harkback.interfaces.mem0.adding import Llm
from harkback.interfaces.mem0.memory import Memory
from harkback.memory.asynchronous.store import worker_of

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def _awaited(
    method: Callable[Concatenate[Memory, _Parameters], _Result],
) -> Callable[Concatenate["AsyncMemory", _Parameters], Coroutine[Any, Any, _Result]]:
    @functools.wraps(method)
    async def call(self: "AsyncMemory", /, *arguments: Any, **options: Any) -> _Result:
        return await self._worker.run(lambda _: method(self._memory, *arguments, **options))

    return call


class AsyncMemory:
    """A `Memory` whose methods are awaited."""

    def __init__(
        self, store: Store | AsyncStore, *, llm: Llm | None = None, prefix: str | None = None
    ) -> None:
        self._worker, self._memory = worker_of(store), Memory(store, llm=llm, prefix=prefix)

    from_config = Memory.from_config
    add = _awaited(Memory.add)
    search = _awaited(Memory.search)
    get_all = _awaited(Memory.get_all)
    get = _awaited(Memory.get)
    update = _awaited(Memory.update)
    delete = _awaited(Memory.delete)
    delete_all = _awaited(Memory.delete_all)
    history = _awaited(Memory.history)
    reset = _awaited(Memory.reset)

    def close(self) -> None:
        """Do nothing: whoever opened the store closes it. As in mem0, this is not awaited."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()
