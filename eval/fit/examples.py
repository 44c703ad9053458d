"""Ask a source's questions through the real pipeline, and keep what each network would read."""

import hashlib
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eval.fit.sources import Source
from eval.fit.training import FOLDS, Example
from harkback import Store
from harkback.evaluation.benchmark import Question, Scope
from harkback.evaluation.storing import store_scope
from harkback.evaluation.vector_cache import CachedEmbedder
from harkback.models.loading import load_embedder
from harkback.models.protocols import Embedder
from harkback.models.spec import ModelSpec
from harkback.retrieval.context import judge
from harkback.retrieval.networks import Inputs, network
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.query import wording
from harkback.retrieval.query.follow_ups import joined, needs_recent
from harkback.retrieval.ranking.first_stage import FirstStage
from harkback.retrieval.ranking.pairs import pairs
from harkback.retrieval.ranking.shortlist import Shortlist
from harkback.retrieval.ranking.signals import ranking_inputs
from harkback.retrieval.request import LoadOptions, RecallOptions, Request, recall_request
from harkback.storage import Transaction
from harkback.storage.tables.records import load_versions


class _Queries:
    """Presents an embedder's queries as documents, so that `CachedEmbedder` keeps them too."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self.dimensions = f"{embedder.name}#query", embedder.dimensions
        self.revision = getattr(embedder, "revision", None)
        self.embed_query = embedder.embed_query

    def embed_documents(self, texts: list[str]) -> ArrayLike:
        return np.array([self.embed_query(text) for text in texts])


class Cached(CachedEmbedder):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(embedder := load_embedder(ModelSpec.parse(name)), folder)
        self._queries = CachedEmbedder(_Queries(embedder), folder)

    def embed_query(self, text: str) -> ArrayLike:
        vector: ArrayLike = self._queries.embed_documents([text])[0]
        return vector

    def close(self) -> None:
        super().close()
        self._queries.close()


@dataclass(frozen=True)
class Case:
    """A question, ready to ask."""

    question: Question
    request: Request
    pipeline: Pipeline
    fold: int
    turn_of: dict[str, str]
    """From a record's id to the data set's own."""
    replaced: set[tuple[str, str]]
    """Each pair of an earlier turn and a later one that replaces it, in the whole scope."""

    def example(self, inputs: Inputs, labels: NDArray[np.bool_]) -> Example:
        gold = self.question.gold.get("record", {})
        return Example(inputs, labels, self.fold, self.question.category, len(gold))


def cases(source: Source, cache: Path) -> Iterator[Case]:
    """Yield the source's questions. Each scope's store is made once, and kept in `cache`."""
    with closing(Cached(source.embedder, cache)) as embedder:
        for scope in source.scopes:
            content = repr((source.embedder, scope.sessions)).encode()
            folder = cache / "stores" / hashlib.sha256(content).hexdigest()[:32]
            if not (is_stored := (ids := folder / "ids").exists()) and folder.exists():
                shutil.rmtree(folder)  # An interrupted run left it.
            with Store(folder / "store", embedder=embedder) as store:
                if not is_stored:
                    ids.write_text(" ".join(store_scope(store, scope)))
                turn_of = {
                    id: turn.id
                    for id, turn in zip(ids.read_text().split(), scope.turns, strict=True)
                }
                replaced = _replaced(scope)
                for question in scope.questions:
                    request = recall_request(
                        question.query, cast(RecallOptions, question.arguments)
                    )
                    # `context` has the centre of any embedder, and `recall` only the default's.
                    request = replace(request, is_for_context=len(question.query) % 3 > 0)
                    # A scope and all that is made from it share a fold.
                    fold = zlib.crc32((scope.name or question.id).encode()) % FOLDS
                    yield Case(question, request, store._pipeline, fold, turn_of, replaced)


def _replaced(scope: Scope) -> set[tuple[str, str]]:
    return {
        (old, new)
        for question in scope.questions
        for old in question.outdated_ids
        for new in (*question.gold["record"], *question.outdated_ids)
    }


def _each_shortlist(
    case: Case, example: Callable[[Shortlist, list[str]], Example | None]
) -> Iterator[Example]:
    requests = [case.request]
    if needs_recent(case.request, best_confidence=0):
        requests.append(joined(case.request))
    for request in requests:
        with case.pipeline.gather(request) as (tx, _, candidates, result):
            if not candidates.eligible.any():
                continue
            short = Shortlist(FirstStage(candidates, result.request))
            if len(short.rows) and (made := example(short, _turns(tx, case, short))):
                yield made


def _turns(tx: Transaction, case: Case, short: Shortlist) -> list[str]:
    versions = short.first_stage.candidates.pool.records["version"][short.rows].tolist()
    rows = load_versions(tx, versions)
    return [case.turn_of[rows[version].id] for version in versions]


def ranking_examples(case: Case) -> Iterator[Example]:
    gold = case.question.gold.get("record", {})

    def example(short: Shortlist, turns: list[str]) -> Example:
        labels = np.array([turn in gold for turn in turns])
        return case.example(ranking_inputs(short), labels)

    return _each_shortlist(case, example)


def replacement_examples(case: Case) -> Iterator[Example]:
    def example(short: Shortlist, turns: list[str]) -> Example | None:
        log_odds = network("ranking").log_odds(network("ranking").table(ranking_inputs(short)))
        if not (found := pairs(short, log_odds)):
            return None
        both = zip(found.earlier, found.later, strict=True)
        labels = np.array([(turns[old], turns[new]) in case.replaced for old, new in both])
        return case.example(found.inputs, labels)

    return _each_shortlist(case, example)


def judge_examples(case: Case, model: Embedder) -> Iterator[Example]:
    gold, query = case.question.gold.get("record", {}), case.request.query
    if case.request.mode == "keyword" or wording.is_pleasantry(query) or wording.is_foreign(query):
        return
    if hits := case.pipeline.search(
        replace(case.request, is_for_context=True), LoadOptions(judge.HITS)
    ).ranked:
        labels = np.array([case.turn_of[hit.record.id] in gold for hit in hits])
        yield case.example(judge.judge_inputs(hits, model), labels)
