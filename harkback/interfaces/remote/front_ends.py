"""The remote version of each function that the tools, adapters and hooks call with a Store."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from harkback import Context, Record
from harkback.core.location import within
from harkback.core.validation import covers
from harkback.interfaces.remote import decoding, paging
from harkback.interfaces.remote.connection import is_on_this_machine
from harkback.interfaces.remote.routing import call
from harkback.interfaces.remote.store import RemoteStore
from harkback.memory import hooks, listing
from harkback.memory.maintenance.embed_pending import embedding_in_background


@listing.with_neighbours.register(RemoteStore)
def _with_neighbours(
    store: RemoteStore, id: Any, prefix: Any, before: int, after: int
) -> tuple[list[Record], Record, list[Record]]:
    record = store.get(id, prefix=prefix)
    if record.kind != "message":
        return [], record, []
    size = 2 * max(before, after) + 1
    page = call(store, "messages/list", session=record.session, around=record.id, limit=size)
    messages = decoding.decoded(list[Record], page["messages"])
    place = [message.id for message in messages].index(record.id)
    return messages[:place][::-1][:before], record, messages[place + 1 :][:after]


@listing.sessions_with_memories.register(RemoteStore)
def _sessions_with_memories(store: RemoteStore, prefix: object) -> list[str]:
    return paging.listing(partial(call, store, "sessions/with_memories", prefix=prefix), "names")


@listing.file_texts.register(RemoteStore)
def _file_texts(store: RemoteStore, session: str, path: str) -> dict[str, str]:
    files = store.session(session).files
    if path and len(paths := files.ls(path)) <= 1:
        return {each: files.read(each) for each in paths}
    every = store.records(session=session, kind="file", limit=None)
    return {str(file.key): file.text for file in every if not path or covers(path, str(file.key))}


@hooks.within_reach.register(RemoteStore)
def _within_reach(store: RemoteStore, name: str) -> str:
    return within(store.prefix, name)


@hooks.may_write.register(RemoteStore)
def _may_write(store: RemoteStore) -> bool:
    return "write" in store.rights


@hooks.briefing.register(RemoteStore)
def _briefing(store: RemoteStore, prefixes: Sequence[str], chat_id: str) -> str:
    return str(call(store, "hooks/briefing", prefixes=prefixes, chat_id=chat_id)["text"])


@hooks.prompt_context.register(RemoteStore)
def _prompt_context(
    store: RemoteStore,
    prompt: str,
    prefixes: Sequence[str],
    chat_id: str,
    *,
    recent: Sequence[Mapping[str, Any]] = (),
    **_: object,
) -> hooks.PromptContext:
    """The server's models are loaded already, so there is no deadline for them to miss."""
    given = {"prompt": prompt, "prefixes": prefixes, "chat_id": chat_id, "recent": recent}
    body = call(store, "hooks/prompt", **given)
    return hooks.PromptContext(decoding.block(Context, body), None, None)


@hooks.try_models.register(RemoteStore)
def _try_models(store: RemoteStore) -> str:
    store.recall("A trial", mode="vector", k=1)
    return "The server's model"


@hooks.prepare.register(RemoteStore)
def _prepare(store: RemoteStore) -> list[str]:
    notes = []
    if not _may_write(store):
        notes.append("This token cannot write, so nothing will be remembered or captured.")
    if store.location.startswith("http:") and not is_on_this_machine(store.location):
        notes.append("Over http://, the token and the records travel unencrypted. Use https://.")
    return notes


@hooks.wait_until_writable.register(RemoteStore)
@hooks.embed_newest.register(RemoteStore)
def _left_to_the_server(store: RemoteStore, *_: object) -> None:
    pass


@embedding_in_background.register(RemoteStore)
def _embedding_in_background(store: RemoteStore) -> AbstractContextManager[None]:
    return nullcontext()
