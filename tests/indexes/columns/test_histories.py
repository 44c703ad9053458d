"""Whatever has happened to a store, its columns give the records that SQL read whole does."""

import random
from contextlib import ExitStack

import pytest

from harkback import Ranking
from harkback.indexes import indexer
from harkback.indexes.columns import reader
from harkback.memory.store import core_of
from tests.support import WordEmbedder
from tests.support.columns import shrink
from tests.support.stores import reopen

WORDS = [f"w{n}x" for n in range(12)]
FILTERS = [
    *({}, {}, {}, {"kind": "memory"}, {"role": "assistant"}, {"author": "Ann"}, {"type": "fact"}),
    *({"tags": "t1"}, {"metadata": {"n": 1}}, {"chat_id": "chat"}),
    *({"since": "2024-03-04"}, {"until": "2024-03-06", "author": ["Ann", "Bo"]}),
    *({"where": {"n": {"$gte": 1}}}, {"where": {"n": {"$ne": 1}}}),
]


class History:
    """Each public method is one thing that can happen."""

    def __init__(self, seed):
        self.rng, self.marks, self._count = random.Random(seed), [], 0

    def add(self, store):
        messages = [
            self._fields() | {"role": self.rng.choice(["user", "assistant"])}
            for _ in range(self.rng.randint(1, 6))
        ]
        store.session(self._session()).add_many(messages, defer=self.rng.random() < 0.3)

    def add_long(self, store):
        store.session(self._session()).add(" ".join(self._text() for _ in range(120)))

    def remember(self, store):
        key = f"k{self.rng.randrange(3)}"
        store.remember(**self._fields(), session=self._session(), key=key, type="fact")

    def embed(self, store):
        core_of(store).embedding.embed_pending([store.space], None)

    def edit(self, store):
        for id in self._some(store.memories.list()):
            store.memories.update(id, text=self._text(), defer=self.rng.random() < 0.3)

    def expire(self, store):
        for id in self._some(store.memories.list()):
            store.memories.deactivate(id)

    def forget(self, store):
        for id in self._some(store.records()):
            store.forget(id)

    def restore(self, store):
        for id in self._some(store.records(forgotten=True, kind="message")):
            store.restore(id)

    def move(self, store):
        for session in self._sample(store.sessions.list(), 1):
            store.sessions.move(session.name, f"{self.rng.choice('ab')}/{self._next()}")

    def join_chat(self, store):
        store.sessions.set(self._session(), chat_id=self.rng.choice(["chat", "other"]))

    def erase(self, store):
        targets = [{"id": id} for id in self._some(store.records())]
        target = self.rng.choice([*targets, {"session": self._session()}, {"old_versions": True}])
        store.erase(store.plan_erase(**target).token, defer=self.rng.random() < 0.6)

    def save(self, store):
        core_of(store).indexer.save_columns()

    def optimize(self, store):
        store.optimize()

    def reindex(self, store):
        store.reindex(WordEmbedder())

    def question(self):
        scope = self.rng.choice(
            [{}, {}, {"prefix": "a"}, {"prefix": ["b", "a/0"]}, {"session": "b/1"}]
        )
        as_of = self.rng.choice([None, None, *self.marks[-2:], *self.marks[:1]])
        mode = self.rng.choice(["keyword", "vector", "hybrid"])
        options = {**scope, **self.rng.choice(FILTERS), "as_of": as_of, "mode": mode}
        return " ".join(self.rng.sample(WORDS, 2)), options

    def _fields(self):
        return {
            "text": self._text(),
            "author": self.rng.choice(["Ann", "Bo", None]),
            "at": f"2024-03-{self.rng.randint(1, 9):02}",
            "tags": f"t{self.rng.randrange(3)}",
            "metadata": {"n": self.rng.randrange(3)},
        }

    def _text(self):
        return " ".join([*self.rng.choices(WORDS, k=self.rng.randint(1, 5)), f"n{self._next()}y"])

    def _session(self):
        return f"{self.rng.choice('ab')}/{self.rng.randrange(2)}"

    def _next(self):
        self._count += 1
        return self._count + 1

    def _some(self, records):
        return [record.id for record in self._sample(records, 2)]

    def _sample(self, items, count):
        return self.rng.sample(items, min(count, len(items)))


STEPS = {"add": 6, "remember": 4, "erase": 3, "save": 4, "forget": 2, "edit": 2} | dict.fromkeys(
    ["add_long", "embed", "expire", "restore", "move", "join_chat", "optimize", "reindex"], 1
)


def answer(store, query, options):
    """Return every hit, and its score where no rounded vector has a part in it."""
    is_exact = options["mode"] == "keyword"
    hits = store.recall(query, k=500, ranking=None if is_exact else Ranking.plain(), **options)
    scores = {(hit.id, hit.text): hit.score * is_exact for hit in hits}
    assert len(scores) == len(hits)
    return scores, hits.notes


def run(location, monkeypatch, seed, steps):
    shrink(monkeypatch, max_rows=24)
    monkeypatch.setattr(indexer, "BACKLOG", 6)
    monkeypatch.setattr(reader, "MAX_UNSAVED", 20)
    history = History(seed)
    rng = history.rng
    with ExitStack() as stack:
        in_memory, *large = stores = [stack.enter_context(reopen(location)) for _ in range(3)]
        for number, step in enumerate(rng.choices([*STEPS], [*STEPS.values()], k=steps)):
            getattr(history, step)(rng.choice(stores))
            if number % 7 == 0:
                history.marks.append(in_memory.mark())
            askers = [large[0], *[large[1]] * (number % 5 == 0)]
            with ExitStack() as brief:
                askers += [brief.enter_context(reopen(location))] if number % 6 == 0 else []
                for query, options in (history.question() for _ in range(2)):
                    with monkeypatch.context() as patch:
                        patch.setattr(indexer, "MAX_CACHED_CHUNKS", 10**6)
                        scores, notes = answer(in_memory, query, options)
                    for store in askers:
                        found = answer(store, query, options)
                        assert found == (pytest.approx(scores, rel=1e-3), notes), (number, options)
        in_memory.optimize()
        assert in_memory.check().problems == []


def test_a_random_history(location, monkeypatch):
    run(location, monkeypatch, seed=0, steps=80)


@pytest.mark.slow
@pytest.mark.sqlite_only
@pytest.mark.parametrize("seed", range(1, 7))
def test_more_random_histories(location, monkeypatch, seed):
    run(location, monkeypatch, seed, steps=120)
