"""The rows that include a model: Harkback's int8 graph against sentence-transformers."""

import itertools
from collections.abc import Iterator
from contextlib import closing

from numpy.typing import ArrayLike

from eval.speed.bench import Bench
from eval.speed.results import HARKBACK, TEXTBOOK, Row, compared, faster
from eval.speed.systems.harkback_store import HarkbackStore
from eval.speed.systems.textbook import Textbook
from eval.speed.timing import ROUND, Contestant, race, searching
from harkback import Embedder
from harkback.indexes.text.passages import passages
from harkback.models.loading import load_embedder
from harkback.models.spec import DEFAULT_EMBEDDER, ModelSpec

_PEER = "sentence-transformers"
_QUERIES = 200
# Several of sentence-transformers' batches to a call, so that it can sort them by length.
_TEXTS_IN_A_CALL, _CALLS = 128, 3


class _WithStoredVectors:
    """Queries go to the peer's model, and the documents are the ones that Harkback has."""

    def __init__(self, documents: Embedder, queries: Embedder) -> None:
        self.name, self.dimensions = queries.name, queries.dimensions
        self._documents, self._queries = documents, queries

    def embed_documents(self, texts: list[str]) -> ArrayLike:
        return self._documents.embed_documents(texts)

    def embed_query(self, text: str) -> ArrayLike:
        return self._queries.embed_query(text)


def against_sentence_transformers(bench: Bench) -> Iterator[Row]:
    peer = load_embedder(ModelSpec.parse(f"torch:{DEFAULT_EMBEDDER}"))
    models, corpus = {HARKBACK: bench.model, _PEER: peer}, bench.locomo
    queries, records = corpus.queries[: _QUERIES + ROUND], corpus.records()

    contestants = {name: Contestant(model.embed_query) for name, model in models.items()}
    times = race(contestants, [query.text for query in queries])
    yield compared("Embedding a query", times, _PEER, faster(4))

    turns = (turn for chat in bench.texts.chats for turn in chat.turns)
    documents = {
        "LoCoMo turns": (record.passage for record in records),
        "LongMemEval chunks": (chunk for turn in turns for chunk in passages(turn.text)),
    }
    count = min(_TEXTS_IN_A_CALL, bench.settings.queries)
    for what, texts in documents.items():
        # The last, short call only warms up.
        calls = [list(itertools.islice(texts, n)) for n in (*[count] * _CALLS, 4)]
        embedders = {name: Contestant(model.embed_documents) for name, model in models.items()}
        times = race(embedders, calls, warm_up=1, round_size=1)
        yield compared(f"Embedding {count} {what}", times, _PEER, faster(2))

    [folder] = bench.folders(corpus, "harkback")
    recipe = Textbook(records, _WithStoredVectors(corpus.model, peer), by_user=True)
    with closing(HarkbackStore(folder, None, bench.settings.index)) as store:
        times = race({HARKBACK: searching(store), TEXTBOOK: searching(recipe)}, queries)
    yield compared("Recall in one conversation, each with its model", times, TEXTBOOK)
