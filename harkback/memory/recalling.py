"""Recall from end to end. A missing or failing model costs quality, never the answer."""

import os
from dataclasses import replace

from harkback.errors import InvalidInputError, ModelError
from harkback.indexes.searched_text import searched_text
from harkback.memory import checks
from harkback.memory.core import Core
from harkback.memory.hits import Hit, Hits
from harkback.memory.results import record_fields
from harkback.models.lazy import Lazy
from harkback.models.loading import load_reranker
from harkback.models.protocols import Reranker
from harkback.models.spec import DEFAULT_RERANKER, ModelSpec
from harkback.retrieval import reranking
from harkback.retrieval.relevance import Centres
from harkback.retrieval.request import Request
from harkback.retrieval.retriever import Answer, EmbedderChangedError, Found, Needs, Retriever
from harkback.retrieval.snippets import snippet


def reranker_choice(given: Reranker | str | os.PathLike[str] | None) -> Lazy[Reranker]:
    if given is None or isinstance(given, str | os.PathLike):
        spec = ModelSpec.parse(DEFAULT_RERANKER if given is None else given)
        return Lazy(lambda: load_reranker(spec))
    if not hasattr(given, "score"):
        raise InvalidInputError(
            f"reranker is {checks.shown(given)}. "
            "Pass a model's name, or an object with score(query, passages)."
        )
    return Lazy(lambda: given)


class Recaller:
    def __init__(self, core: Core, reranker: Lazy[Reranker], *, always_large: bool) -> None:
        self.embedding = core.embedding
        self._reranker = reranker
        self.retriever = Retriever(
            core.database, core.space, core.feeder, always_large=always_large
        )

    def recall(self, request: Request, *, rerank: bool, explain: bool) -> Hits:
        answer = self.answer(request, Needs(request.k, explain=explain), rerank=rerank)
        return Hits((to_hit(found, request) for found in answer.found), answer.notes)

    def answer(self, request: Request, needs: Needs, *, rerank: bool) -> Answer:
        if not rerank:
            return self._first_stage(request, needs)
        deeper = replace(
            needs, count=max(needs.count, reranking.DEPTH), neighbours=needs.neighbours or 1
        )
        answer = self._first_stage(request, deeper)
        try:
            if answer.found:
                answer.found = reranking.rerank(answer.found, request, self._reranker.get())
        except ModelError as error:
            answer.notes.append(f"The hits are not reranked. {error}")
        del answer.found[needs.count :]
        return answer

    def centres(self, generation: int) -> Centres:
        return self.embedding.centres(generation)

    def _first_stage(self, request: Request, needs: Needs) -> Answer:
        while request.mode != "keyword":
            try:
                vector, generation = self.embedding.embed_query(request.query)
            except ModelError as error:
                answer = self.retriever.search(replace(request, mode="keyword"), needs)
                answer.notes.insert(0, f"Recall used keywords only. {error}")
                return answer
            try:
                return self.retriever.search(
                    replace(request, vector=vector, generation=generation), needs
                )
            except EmbedderChangedError:
                self.embedding.look_again()
        return self.retriever.search(request, needs)


def to_hit(found: Found, request: Request) -> Hit:
    return Hit(
        **record_fields(found.record),
        score=found.score,
        snippet=snippet(searched_text(found.record), found.chunk, request.terms),
        explanation=found.explanation,
    )
