"""The textbook recipe: rank-bm25 and a matrix of vectors in memory, fused by reciprocal rank."""

from collections import defaultdict
from collections.abc import Sequence

from eval.speed.shapes import K, Query, Record
from harkback import Embedder
from harkback.evaluation.baseline import Baseline
from harkback.evaluation.benchmark import Turn


class Textbook:
    """It cannot filter, so with `by_user` each user gets an index of their own."""

    def __init__(self, records: Sequence[Record], embedder: Embedder, *, by_user: bool) -> None:
        self._turns: dict[str | None, list[Turn]] = defaultdict(list)
        for record in records:
            turn = Turn("", record.text, record.role, record.author)
            self._turns[record.user if by_user else None].append(turn)
        self._indexes = {user: Baseline(turns, embedder) for user, turns in self._turns.items()}

    def search(self, query: Query) -> list[str]:
        turns = self._turns[query.prefix]
        return [turns[n].text for n in self._indexes[query.prefix].search(query.text, K)]

    def close(self) -> None:
        self._indexes.clear()
