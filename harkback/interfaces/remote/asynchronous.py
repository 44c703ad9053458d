"""The RemoteStore for asyncio programs."""

import functools
from typing import cast

from harkback.interfaces.remote.store import RemoteStore
from harkback.interfaces.remote.tokens import RemoteTokens
from harkback.memory.asynchronous.handles import AsyncHandle, awaited
from harkback.memory.asynchronous.store import AsyncStore


class AsyncTokens(AsyncHandle[RemoteTokens]):
    create = awaited(RemoteTokens.create)
    revoke = awaited(RemoteTokens.revoke)
    list = awaited(RemoteTokens.list)


class AsyncRemoteStore(AsyncStore):
    """An `AsyncStore` on a server. It connects at `async with`, or else at its first call."""

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        timeout: float = 90.0,
        retries: int = 2,
        redact: bool = False,
    ) -> None:
        """Take the same arguments as `RemoteStore`, without connecting yet."""
        self._start(
            functools.partial(
                RemoteStore, url, token=token, timeout=timeout, retries=retries, redact=redact
            )
        )
        self.tokens = AsyncTokens(self._worker, lambda _: self.sync.tokens)

    @property
    def sync(self) -> RemoteStore:
        """The underlying `RemoteStore`, once it is open."""
        return cast(RemoteStore, super().sync)

    @property
    def space(self) -> str:
        return self.sync.space

    @property
    def prefix(self) -> str | None:
        return self.sync.prefix

    @property
    def rights(self) -> list[str]:
        return self.sync.rights

    def __repr__(self) -> str:
        opened = self._worker.opened
        return f"Async{opened!r}" if opened else "<AsyncRemoteStore, not open yet>"
