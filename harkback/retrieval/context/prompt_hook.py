"""Choose what a hook adds to a prompt, if anything."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from harkback.core.state import Core
from harkback.errors import ModelError
from harkback.indexes.text.analysis import query_terms
from harkback.models import checked
from harkback.models.lazy import result_by, started
from harkback.models.loading import load_embedder, require_prepared
from harkback.models.protocols import Embedder
from harkback.models.spec import JUDGE, is_default_embedder
from harkback.retrieval.candidates.cache import ScopeCache
from harkback.retrieval.context import judge
from harkback.retrieval.context.block import Budget, Context
from harkback.retrieval.context.build import build_context
from harkback.retrieval.context.profile import Profiles
from harkback.retrieval.context.recaps import SPOKEN, resumes_the_last_chat
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.query.embedder import DeadlineEmbedder
from harkback.retrieval.ranking.rerank import lazy_reranker
from harkback.retrieval.request import Mode, Request, recall_request
from harkback.storage import Scope, Space, Sql, Transaction, all_of, in_session
from harkback.storage.selection import any_of
from harkback.storage.tables.imported import sessions_of_chat
from harkback.storage.tables.records import first_record
from harkback.storage.tables.sessions import find_session

_Result = TypeVar("_Result")

MAX_TOKENS = 600
_END_LENGTH = 400
_MAX_TERMS_OF_A_LINE_WITHOUT_SUBJECT = 3
# How long past the search's deadline the second model may take to read the hits.
_SECONDS_TO_JUDGE = 0.08

_WORTH_SHOWING = any_of(Sql("r.kind IN ('memory', 'qa')"), SPOKEN)


class PromptContext(NamedTuple):
    context: Context
    model_failure: ModelError | None
    """Why only keywords were used, if they were."""
    judge_failure: ModelError | None
    """Why the hits got no second opinion, if one was wanted."""


class _DeadlineJudge:
    """The second model, which loads and reads on other threads so that it can be given up on."""

    name = JUDGE

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self.failure: ModelError | None = None
        self.start_loading = functools.cache(lambda: started(_prepared_judge))

    def loaded(self) -> Embedder:
        self._model()
        return self

    @property
    def dimensions(self) -> int:
        return self._model().dimensions

    def embed_documents(self, texts: list[str], /) -> ArrayLike:
        model = self._model()
        reading = started(lambda: checked.embed_documents(model, texts))
        return self._result(reading, self._deadline + _SECONDS_TO_JUDGE)

    def embed_query(self, text: str, /) -> ArrayLike:
        return np.asarray(self.embed_documents([text])).ravel()

    def _model(self) -> Embedder:
        return self._result(self.start_loading(), self._deadline)

    def _result(self, outcome: Future[_Result], deadline: float) -> _Result:
        try:
            return result_by(outcome, deadline, "It was too slow.")
        except ModelError as error:
            self.failure = error
            raise


def prompt_context(
    core: Core,
    prompt: str,
    prefixes: Sequence[str],
    chat_id: str,
    *,
    deadline: float,
    keywords_only: bool = False,
    recent: Sequence[Mapping[str, Any]] = (),
) -> PromptContext:
    """Recall what is relevant to a prompt, by `deadline` on the clock `time.monotonic`."""
    mode: Mode = "keyword" if keywords_only else "hybrid"
    request = prompt_request(core, prompt, prefixes, chat_id, recent, mode)
    second = _DeadlineJudge(deadline)
    if not keywords_only and is_default_embedder(core.embedding.stored().name):
        second.start_loading()  # While the store's own model does.
    embedder = DeadlineEmbedder(core.embedding, deadline)
    pipeline = Pipeline(core, ScopeCache(core, maintains=False), embedder, lazy_reranker(None))
    context = build_context(pipeline, request, second.loaded, Profiles(core), Budget(MAX_TOKENS))
    return PromptContext(context, embedder.failure, second.failure)


def prompt_request(
    core: Core,
    prompt: str,
    prefixes: Sequence[str],
    chat_id: str,
    recent: Sequence[Mapping[str, Any]],
    mode: Mode = "hybrid",
) -> Request:
    request = recall_request(_gist(prompt), {"prefix": prefixes, "mode": mode, "recent": recent})
    with core.reading() as (tx, space):
        conditions = (*_outside_context_window(tx, space, chat_id),)
    if not resumes_the_last_chat(request):  # A recap also reads the agent's plan.
        conditions = (_WORTH_SHOWING, *conditions)
    if len(request.terms) <= _MAX_TERMS_OF_A_LINE_WITHOUT_SUBJECT:
        # An order such as "run the tests" has been given before, and matches itself best.
        conditions += (Sql("r.kind != 'message' OR r.text != ?", (prompt,)),)
    return replace(request, extra_conditions=conditions)


def _prepared_judge() -> Embedder:
    require_prepared(judge.MODEL)  # A hook never downloads.
    return load_embedder(judge.MODEL)


def _gist(prompt: str) -> str:
    """Shorten a long prompt. Most of one is pasted, with the person's own words at its ends."""
    if len(prompt) <= 2 * _END_LENGTH:
        return prompt
    lines = prompt.strip().splitlines() or [""]
    whole = [line for line in dict.fromkeys((lines[0], lines[-1])) if len(line) <= _END_LENGTH]
    if len(query_terms(ends := "\n".join(whole))) > _MAX_TERMS_OF_A_LINE_WITHOUT_SUBJECT:
        return ends
    return f"{prompt[:_END_LENGTH]}\n{prompt[-_END_LENGTH:]}"


def _outside_context_window(tx: Transaction, space: Space, chat_id: str) -> Iterator[Sql]:
    """Exclude this chat's messages since its last compaction, which the agent can still see."""
    for name in sessions_of_chat(tx, space, chat_id):
        if session := find_session(tx, space, name):
            snapshots = all_of(in_session(space, name, "snapshot"), Scope().current())
            last = first_record(tx, snapshots, "r.position DESC")
            yield Sql(
                "r.session != ? OR r.kind != 'message' OR r.valid_from < ?",
                (session.key, last.valid_from if last else 0),
            )
