"""Harkback, through its public `Store`, with the default ranking."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from eval.speed.shapes import BenchmarkError, K, Query, Record
from harkback import Embedder, Store

Index = Literal["auto", "lancedb"]


class HarkbackStore:
    def __init__(self, place: Path | str, embedder: Embedder | None, index: Index = "auto") -> None:
        self.store = Store(place, embedder=embedder, index=index, create=False)

    @staticmethod
    def build(folder: Path, records: Sequence[Record], embedder: Embedder, index: Index) -> None:
        # Made under the model's name first, so that the command line can load the model for it.
        Store(folder, embedder=embedder.name).close()
        with Store(folder, embedder=embedder, index=index) as store:
            for session, group in itertools.groupby(records, lambda record: record.session):
                store.session(session).add_many(
                    [
                        {"text": r.text, "role": r.role, "author": r.author, "at": r.at}
                        for r in group
                    ],
                    defer=True,
                )
            store.optimize()

    def search(self, query: Query) -> list[str]:
        since, until = query.between or (None, None)
        hits = self.store.recall(
            query.text,
            k=K,
            now=query.now,
            prefix=query.prefixes or query.prefix,
            role=query.role,
            since=since,
            until=until,
        )
        if hits.notes:
            raise BenchmarkError(f"Harkback gave a partial answer. {' '.join(hits.notes)}")
        return [hit.text for hit in hits]

    def add(self, record: Record) -> None:
        self.store.session(record.session).add(record.text, role=record.role, at=record.at)

    def erase(self, token: str, **options: Any) -> None:
        """An erasure that is left unfinished still succeeds, and would look quick."""
        entry = self.store.erase(token, **options)
        if entry.complete == options.get("defer", False):
            raise BenchmarkError(f"An erasure with {options or 'no options'} ended as {entry}.")

    def require_vectors(self) -> None:
        """A write whose vector failed still succeeds, and would look quick."""
        if pending := self.store.stats().pending_vectors:
            raise BenchmarkError(f"Harkback left {pending:,} vectors pending.")

    def close(self) -> None:
        self.store.close()
