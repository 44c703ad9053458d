"""RemoteStore: a Store whose calls go to a server."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, NoReturn

from harkback import Imported, Session, Stats, Store
from harkback.core.embedding import EmbedderArgument, Progress
from harkback.core.validation import OneOrMore
from harkback.errors import InvalidInputError, ModelError, StoreError
from harkback.interfaces.remote import encoding
from harkback.interfaces.remote.connection import Connection
from harkback.interfaces.remote.decoding import decoded
from harkback.interfaces.remote.handles import RemoteMemories, RemoteSession, RemoteSessions
from harkback.interfaces.remote.learning import RemoteReadingList
from harkback.interfaces.remote.routing import Remote, call, routed
from harkback.interfaces.remote.tokens import RemoteTokens
from harkback.memory.transfer.export import File, write_lines
from harkback.memory.transfer.reader import open_export

_POLL_SECONDS = 0.25


@routed("/v1", keep=["learn"])
class RemoteStore(Remote, Store):
    """A `Store` on the server that `harkback serve` runs: the same methods, results and errors.

    Threads may share one, and so may processes that fork after it is opened.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        timeout: float = 90.0,
        retries: int = 2,
        redact: bool = False,
    ) -> None:
        """Connect to the server, and check the token, which decides the space and any prefix.

        A request fails after `timeout` seconds of silence, by default longer than a write waits for
        the store. One that is safe to repeat is sent up to `retries` more times if the server is
        busy or out of reach. With `redact`, the server removes secrets from every record that this
        client writes.
        """
        super().__init__(Connection(url, token, timeout, retries, redact))
        try:
            self._access = call(self, "whoami")
        except BaseException:
            self.close()
            raise
        self.sessions = RemoteSessions(self._connection)
        self.memories = RemoteMemories(self._connection)
        self.tokens = RemoteTokens(self._connection)

    @property
    def _core(self) -> NoReturn:  # type: ignore[override]
        raise _needs_the_store("This")

    @property
    def location(self) -> str:
        """The server's URL."""
        return self._connection.url

    @property
    def space(self) -> str:
        """The token's space."""
        return str(self._access["space"])

    @property
    def prefix(self) -> str | None:
        """The prefix that the token is bound to, if it is."""
        prefix: str | None = self._access["prefix"]
        return prefix

    @property
    def rights(self) -> list[str]:
        """What the token may do: some of `read`, `write`, `erase` and `admin`."""
        return list(self._access["rights"])

    def session(self, name: str) -> Session:
        return RemoteSession(self._connection, name)

    def export(self, file: File, *, prefix: OneOrMore = None) -> int:
        body = encoding.encoded({"prefix": prefix})
        with closing(self._connection.lines("/v1/export", body)) as lines:
            return write_lines(file, _whole_export(lines))

    def import_(
        self, file: File, *, prefix: str | None = None, dry_run: bool = False, defer: bool = False
    ) -> Imported:
        with open_export(file) as source:
            try:
                jsonl = encoding.as_jsonl(source)
            except InvalidInputError as error:
                raise InvalidInputError(f"{source.name}, line {source.line}: {error}") from None
        options = {"prefix": prefix, "dry_run": dry_run, "defer": defer}
        return decoded(Imported, call(self, "import", jsonl=jsonl, **options))

    def optimize(self, *, progress: Progress | None = None) -> Stats:
        """Wait until the server has embedded what is pending. It does the rest by itself."""
        stats = self.stats()
        total = fewest = stats.pending_vectors
        patience = time.monotonic() + self._connection.timeout
        while stats.pending_vectors:
            time.sleep(_POLL_SECONDS)
            if (left := (stats := self.stats()).pending_vectors) < fewest:
                fewest, patience = left, time.monotonic() + self._connection.timeout
                if progress:
                    progress(total - left, total)
            elif time.monotonic() > patience:
                raise ModelError(
                    f"{left:,} vectors are still pending, and their number is not falling. "
                    "The server's log says if its model has failed."
                )
        return stats

    def backup(self, folder: str | os.PathLike[str]) -> NoReturn:
        raise _needs_the_store("A backup")

    def check(self, *, repair: bool = False) -> NoReturn:
        raise _needs_the_store("A check")

    def reindex(
        self, embedder: EmbedderArgument | None = None, *, progress: Progress | None = None
    ) -> NoReturn:
        raise _needs_the_store("Reindexing")

    def _reading_list(self, prefix: str, reread: bool, dry_run: bool) -> RemoteReadingList:
        return RemoteReadingList(self._connection, prefix=prefix, reread=reread, dry_run=dry_run)

    def close(self) -> None:
        """Close the connections to the server."""
        self._connection.close()

    def __repr__(self) -> str:
        return f"RemoteStore({self.location!r})"


def _needs_the_store(what: str) -> InvalidInputError:
    return InvalidInputError(
        f"{what} needs the store itself, and cannot be done through a server. "
        "Run it with the store's folder or postgresql:// URL."
    )


def _whole_export(lines: Iterator[bytes]) -> Iterator[dict[str, Any]]:
    """Parse the lines. A proxy may end a response early without saying so."""
    line: dict[str, Any] = {}
    with suppress(ValueError):  # Another service's page.
        for line in map(json.loads, lines):
            yield line
    if line.get("kind") != "end":
        raise StoreError("The export was cut off on its way from the server. Export again.")
