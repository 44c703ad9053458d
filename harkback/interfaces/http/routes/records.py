"""Records of any kind, and the space as a whole."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import IO, cast

from pydantic import Field
from starlette.responses import StreamingResponse

from harkback import Record, Stats, Version
from harkback.core.filters import Selection
from harkback.errors import InvalidInputError
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.access import Access
from harkback.interfaces.http.operations import Call, Group
from harkback.memory import listing

store = Group("records", "/v1")

_SPOOLED_BYTES = 8 * 2**20
_BLOCK_BYTES = 2**18
_TOMBSTONES_LINE = b'{"kind": "tombstones"'


class ListRecords(args.Selection, args.Paged):
    forgotten: bool = False
    """List the forgotten ones instead."""


class FindOffset(args.Selection):
    id: str
    expired: bool = False
    """Count expired records too, as `memories/list` does with the status `all`."""


class ListVersions(args.ByIdAsOf, args.Paged):
    """With `as_of`, only the versions written by then."""

    last: int | None = Field(None, ge=1, le=args.MAX_PAGE)
    """Only this many from the end, in place of `limit` and `offset`."""


@dataclass
class RecordPage:
    records: list[Record]
    next_offset: int | None


@dataclass
class Offset:
    offset: int


@dataclass
class History:
    versions: list[Version]
    offset: int
    total: int
    next_offset: int | None


@dataclass
class Mark:
    as_of: datetime


@dataclass(kw_only=True)
class PrefixStats:
    """Counts under a token's prefix. Those that only the whole space has are left out."""

    space: str
    prefix: str
    sessions: int
    messages: int
    tokens: int
    memories: int
    files: int
    records: int
    pending_vectors: int
    embedder: str
    revision: str | None
    dimensions: int | None
    format: int


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


@store.operation("read")
def get(call: Call, arguments: args.ByIdAsOf) -> Record:
    """The record with this id."""
    return call.store.get(**call.scoped(arguments))


@store.operation("read")
def history(call: Call, arguments: ListVersions) -> History:
    """A page of a record's versions, oldest first."""
    if arguments.last and arguments.offset:
        raise InvalidInputError("offset and last each say where to start. Give only one.")
    prefix = call.access.prefixes(arguments.prefix)
    read = partial(
        listing.history_page, call.store, arguments.id, prefix=prefix, as_of=arguments.as_of
    )
    return History(*arguments.fetch_counted(read, arguments.last))


@store.operation("read")
def records(call: Call, arguments: ListRecords) -> RecordPage:
    """A page of records, newest first."""
    return RecordPage(*arguments.fetch(call.store.records, call.scoped(arguments)))


@store.operation("read")
def offset(call: Call, arguments: FindOffset) -> Offset:
    """How many records come before this one in `records`, under the same filters."""
    selection = cast(Selection, call.scoped(arguments, "id", "expired"))
    return Offset(listing.offset_of(call.store, arguments.id, selection, expired=arguments.expired))


@store.operation("write")
def mark(call: Call, arguments: args.Arguments) -> Mark:
    """A store time for `as_of` that is after every past change and before the next."""
    return Mark(call.store.mark())


@store.operation("read")
def stats(call: Call, arguments: args.Arguments) -> Stats | PrefixStats:
    """Counts of what the token can see, and the store's embedder."""
    if (prefix := call.access.prefix) is None:
        return call.store.stats()
    return PrefixStats(
        space=call.access.space, prefix=prefix, **listing.counts_under(call.store, prefix)
    )


@store.operation("read")
def whoami(call: Call, arguments: args.Arguments) -> Access:
    """The space, prefix and rights of this request's token."""
    return call.access


@store.operation("read")
def export(call: Call, arguments: args.Under) -> JsonLines:
    """The space, or a prefix of it, as the JSON Lines that `harkback import` restores.

    History and forgotten records are included, and vectors are not.
    """
    # Export to a file first. A slow client would hold a transaction open, which delays erasure.
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.SpooledTemporaryFile(_SPOOLED_BYTES))
        call.store.export(file, **call.scoped(arguments))
        on_failure.pop_all()
    return JsonLines(_blocks(file, with_tombstones=call.access.prefix is None))


def _blocks(file: IO[bytes], *, with_tombstones: bool) -> Iterator[bytes]:
    """Yield the export in blocks, and close the file.

    Tombstones cover the whole space, so they would tell a token with a prefix how much others have
    erased.
    """
    with file:
        file.seek(0)
        while lines := file.readlines(_BLOCK_BYTES):
            yield b"".join(
                x for x in lines if with_tombstones or not x.startswith(_TOMBSTONES_LINE)
            )
