"""What an agent's hooks need from a Store beyond its public methods.

A RemoteStore registers its own version of each function that dispatches on the store.
"""

import time
from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import Any

from harkback.errors import ModelError
from harkback.memory.maintenance.embed_pending import catch_up
from harkback.memory.store import Store, core_of
from harkback.models.loading import load_embedder, require_prepared
from harkback.models.pauses import Patience, with_patience
from harkback.models.spec import is_default_embedder
from harkback.retrieval.context import judge, prompt_hook, session_start
from harkback.retrieval.context.block import Budget, Context
from harkback.retrieval.context.build import build_context
from harkback.retrieval.query.centre import is_centre_missing, stores_centre

PromptContext = prompt_hook.PromptContext
# A capture must outlive its wait for a hung server, or no pause would spare the next one.
SECONDS_TO_ANSWER = 20.0


@singledispatch
def within_reach(store: Store, name: str) -> str:
    """Return a prefix or a chat id as this store has it. A server's token may confine both."""
    return name


@singledispatch
def may_write(store: Store) -> bool:
    """Return whether the caller has the right to write, which a server's token may lack."""
    return True


@singledispatch
def briefing(store: Store, prefixes: Sequence[str], chat_id: str) -> str:
    return session_start.briefing(core_of(store), prefixes, chat_id)


@singledispatch
def prompt_context(
    store: Store,
    prompt: str,
    prefixes: Sequence[str],
    chat_id: str,
    *,
    deadline: float,
    keywords_only: bool = False,
    recent: Sequence[Mapping[str, Any]] = (),
) -> PromptContext:
    return prompt_hook.prompt_context(
        core_of(store),
        prompt,
        prefixes,
        chat_id,
        deadline=deadline,
        keywords_only=keywords_only,
        recent=recent,
    )


def warm_prompt_context(
    store: Store,
    prompt: str,
    prefixes: Sequence[str],
    chat_id: str,
    recent: Sequence[Mapping[str, Any]],
) -> Context:
    """Do the same in a server, with the models and the caches that its Store keeps."""
    request = prompt_hook.prompt_request(core_of(store), prompt, prefixes, chat_id, recent)
    budget = Budget(prompt_hook.MAX_TOKENS)
    return build_context(store._pipeline, request, store._load_judge, store._profiles, budget)


def snapshot_chat(store: Store, chat_id: str) -> None:
    """Snapshot each session of a chat, to mark what its agent is about to lose by compaction."""
    for info in store.sessions.list(chat_id=chat_id, limit=None):
        if info.messages:
            store.session(info.name).snapshots.save(defer=True)


@singledispatch
def wait_until_writable(store: Store) -> None:
    with core_of(store).database.write(space=store.space):
        pass


@singledispatch
def embed_newest(store: Store, seconds: float) -> None:
    """Embed pending vectors for about this long, newest first, without downloading a model."""
    core, deadline = core_of(store), time.monotonic() + seconds
    try:
        spec = core.embedding.prepared_model()
        with with_patience(Patience(timeout=SECONDS_TO_ANSWER)):
            catch_up(core, lambda: time.monotonic() > deadline)
            if spec and spec.is_endpoint and is_centre_missing(core.embedding):
                stores_centre(core.embedding)  # The prompt hook may have no time for it.
    finally:
        core.indexer.save_columns(wait=False)  # So that the prompt hook has little to read.


@singledispatch
def try_models(store: Store) -> str:
    """Run the prompt hook's models, with no download, and name them. Raises ModelError."""
    embedding = core_of(store).embedding
    embedding.prepared_model()
    embedding.embed_query("A trial")
    if is_default_embedder(name := embedding.stored().name):
        require_prepared(judge.MODEL)
        load_embedder(judge.MODEL).embed_query("A trial")
    return name


@singledispatch
def prepare(store: Store) -> list[str]:
    """Fetch the prompt hook's models, since it never downloads. Returns a note on any failure."""
    consequence = "Until the model loads, recall is by keyword only."
    try:
        (embedding := core_of(store).embedding).embed_query("A trial")
        if is_default_embedder(embedding.stored().name):
            consequence = "Until the second model loads, relevance is judged without it."
            load_embedder(judge.MODEL)
    except ModelError as error:
        return [f"{consequence} {error}"]
    return []
