from dataclasses import replace

from harkback.errors import ModelError
from harkback.memory.hits import Hit, Hits
from harkback.memory.results import record_fields
from harkback.retrieval.retriever import Retriever
from harkback.retrieval.snippets import snippet


class Recaller:
    def __init__(self, core, reranker, *, always_large):
        self._core = core
        self.retriever = Retriever(core.database, core.space, always_large=always_large)

    def recall(self, request, *, rerank, explain):
        generation, notes = 0, []
        if request.mode != "keyword":
            try:
                vector, generation = self._core.embedding.embed_query(request.query)
                request = replace(request, vector=vector)
            except ModelError as error:
                request = replace(request, mode="keyword")
                notes.append(str(error))
        found, _ = self.retriever.search(request, generation)
        return Hits(
            [
                Hit(
                    **record_fields(f.record),
                    score=f.score,
                    snippet=snippet(f.record.text, f.chunk, request.terms),
                )
                for f in found
            ],
            notes,
        )


def reranker_choice(given):
    return given
