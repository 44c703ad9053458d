"""Anthropic's memory tool, for the SDK's sync and async tool runners."""

from collections.abc import Callable

from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
from anthropic.types.beta import BetaCacheControlEphemeralParam

from harkback import AsyncStore, Store
from harkback.core import validation
from harkback.errors import HarkbackError
from harkback.interfaces.anthropic_memory import commands
from harkback.interfaces.anthropic_memory.scratchpad import Scratchpad
from harkback.memory.asynchronous.store import worker_of

_Command = Callable[[Scratchpad, object], str]


class HarkbackMemoryTool(BetaAbstractMemoryTool):
    """Anthropic's memory tool, backed by a session's scratchpad.

    Pass it in `tool_runner(tools=[...])`. The model's `/memories` folder is the scratchpad of
    `session`. The tool does not close the store.
    """

    def __init__(
        self,
        store: Store | AsyncStore,
        session: str,
        *,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._worker, self._session = worker_of(store), validation.session_name(session)

    def view(self, command: object) -> str:
        return self._run(commands.view, command)

    def create(self, command: object) -> str:
        return self._run(commands.create, command)

    def str_replace(self, command: object) -> str:
        return self._run(commands.str_replace, command)

    def insert(self, command: object) -> str:
        return self._run(commands.insert, command)

    def delete(self, command: object) -> str:
        return self._run(commands.delete, command)

    def rename(self, command: object) -> str:
        return self._run(commands.rename, command)

    def clear_all_memory(self) -> str:
        """Forget every file. The model cannot call this."""
        return self._run(commands.clear, None)

    def _run(self, handler: _Command, command: object) -> str:
        return _run(self._worker.store(), self._session, handler, command)


class AsyncHarkbackMemoryTool(BetaAsyncAbstractMemoryTool):
    """The asynchronous version of `HarkbackMemoryTool`, for `AsyncAnthropic`."""

    def __init__(
        self,
        store: Store | AsyncStore,
        session: str,
        *,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._worker, self._session = worker_of(store), validation.session_name(session)

    async def view(self, command: object) -> str:
        return await self._run(commands.view, command)

    async def create(self, command: object) -> str:
        return await self._run(commands.create, command)

    async def str_replace(self, command: object) -> str:
        return await self._run(commands.str_replace, command)

    async def insert(self, command: object) -> str:
        return await self._run(commands.insert, command)

    async def delete(self, command: object) -> str:
        return await self._run(commands.delete, command)

    async def rename(self, command: object) -> str:
        return await self._run(commands.rename, command)

    async def clear_all_memory(self) -> str:
        """Forget every file. The model cannot call this."""
        return await self._run(commands.clear, None)

    async def _run(self, handler: _Command, command: object) -> str:
        return await self._worker.run(lambda store: _run(store, self._session, handler, command))


def _run(store: Store, session: str, handler: _Command, command: object) -> str:
    try:
        return handler(Scratchpad(store, session), command)
    except HarkbackError as error:  # The runner shows a ToolError to the model, and goes on.
        raise ToolError(str(error)) from error
