"""A long record is analysed and redacted before the write lock is taken, and is indexed once."""

import io
import json
from contextlib import contextmanager

import pytest

from harkback import import_transcripts
from harkback.core import state, writer
from harkback.core.redaction import redactor
from harkback.indexes import indexer
from harkback.indexes.columns import building
from harkback.memory.batch import Lookup, NewRecord, atomically
from harkback.memory.store import core_of
from harkback.retrieval.pool import SAMPLED_CHUNKS
from harkback.retrieval.request import recall_request
from harkback.storage.tables import ranking
from tests.support.columns import saved_segments
from tests.support.secrets import KEY
from tests.support.stores import call, exported, reopen

LONG = " ".join(f"word{number}" for number in range(400)) + f" {KEY}"
OTHER = f"{LONG} more"


def in_a_batch(store):
    def work(batch):
        batch.update(batch.first(Lookup("file", "chat", "key", "a")), {"path": "b"})
        for text in (LONG, OTHER):
            batch.add([NewRecord("message", "chat", {"text": text})])

    atomically(store, work)


WRITES = {
    "add": lambda s, chat, id: chat.add(LONG, metadata={"copy": LONG}),
    "add with keys": lambda s, chat, id: chat.add_many([{"text": LONG, "key": "k"}] * 2),
    "import turns": lambda s, chat, id: chat.import_([{"text": LONG, "source_id": "a"}]),
    "import a transcript": lambda s, chat, id: import_transcripts(
        s, io.StringIO(json.dumps([{"role": "user", "content": LONG}]))
    ),
    "call a tool": lambda s, chat, id: chat.add(
        role="assistant", tool_calls=[{**call("d"), "arguments": {"content": LONG}}]
    ),
    "finish a call": lambda s, chat, id: [chat.tools.finish("c", text) for text in (LONG, OTHER)],
    "write a file": lambda s, chat, id: chat.files.write("a", OTHER),
    "edit a file": lambda s, chat, id: chat.files.edit("a", "word399", "last"),
    "replace a pinned memory": lambda s, chat, id: s.remember(OTHER, key="k"),
    "file an older fact": lambda s, chat, id: s.remember(
        OTHER, key="k", at="2001-01-01", if_newer=True
    ),
    "rate an answer": lambda s, chat, id: chat.qa.rate(chat.qa.add("Why?", LONG).id, 1),
    "set a graph's context": lambda s, chat, id: chat.qa.set_graph_context(LONG),
    "end a delegation": lambda s, chat, id: chat.delegations.complete(
        chat.delegations.create(LONG).id, OTHER
    ),
    "compact": lambda s, chat, id: chat.snapshots.compact(LONG),
    "update": lambda s, chat, id: s.memories.update(id, text=f"{LONG} again"),
    "revert": lambda s, chat, id: s.memories.revert(id),
    "unpin": lambda s, chat, id: s.memories.unpin(id),
    "pause": lambda s, chat, id: (s.memories.deactivate(id), s.memories.activate(id)),
    "a batch": lambda s, chat, id: in_a_batch(s),
}


@pytest.fixture
def read_under_lock(monkeypatch):
    """Return a function that watches a store, and returns the list of what its writes analyse."""
    texts, locks = [], []

    def noting(function):
        def noted(text, *others):
            texts.extend([text] * len(locks))
            return function(text, *others)

        return noted

    def watch(store):
        database = core_of(store).database
        write = database.write

        @contextmanager
        def writing(**options):
            with write(**options) as tx:
                locks.append(tx)
                try:
                    yield tx
                finally:
                    locks.pop()

        monkeypatch.setattr(database, "write", writing)
        return texts

    monkeypatch.setattr(state, "DRAFTED_UNDER_LOCK", 1000)
    monkeypatch.setattr(writer, "index_terms", noting(writer.index_terms))
    monkeypatch.setattr(redactor, "secrets_in", noting(redactor.secrets_in))
    return watch


def test_no_long_text_is_analysed_or_redacted_under_the_lock(location, read_under_lock):
    with reopen(location, redact=True) as store:
        chat = store.session("chat")
        chat.files.write("a", LONG)
        chat.add(role="assistant", tool_calls=[call("c")])
        id = store.remember(LONG, key="k", pinned=True).id
        texts = read_under_lock(store)
        for name, write in WRITES.items():
            write(store, chat, id)
            assert sum(map(len, texts)) < 1000, name
            texts.clear()
        assert chat.files.read("b").endswith("last [redacted API key] more")
        assert KEY not in str([record.to_dict() for record in store.records(limit=None)])
        assert not store.check().problems


def test_an_export_is_analysed_and_redacted_before_the_lock(location, read_under_lock):
    with reopen(location) as store:
        store.memories.update(store.remember(LONG).id, text=OTHER)
        export = io.StringIO(exported(store))
    with reopen(location, space="other", redact=True) as store:
        texts = read_under_lock(store)
        assert store.import_(export).added == 1
        assert sum(map(len, texts)) < 1000
        assert store.records()[0].text.endswith("word399 [redacted API key] more")


def test_a_memory_that_keeps_its_time_passes_the_check(location):
    with reopen(location) as store:
        store.remember("I live in Porto", key="home", at="2001-01-01")
        assert store.remember("I live in Porto", key="home", tags="new").at.year == 2001
        assert not store.check().problems


@pytest.fixture
def rows_read(monkeypatch):
    """Make a record of a few chunks count as long, and list how many rows each read gives."""
    counts, load = [], building.load_chunk_facts

    def counted(tx, versions):
        counts.append(len(facts := load(tx, versions)))
        return facts

    monkeypatch.setattr(building, "load_chunk_facts", counted)
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 3)
    monkeypatch.setattr(indexer, "BACKLOG", 3)
    monkeypatch.setattr(ranking, "LONG_TEXT", 1000)
    return counts


def test_the_writer_of_a_long_record_indexes_it_for_every_reader(location, rows_read):
    with reopen(location) as store:
        id = store.session("chat").add(LONG * 2 + " needle", tags="t", metadata={"n": 1}).id
    rows_read.clear()
    with reopen(location) as store:
        for only in ({}, {"tags": "t"}, {"metadata": {"n": 1}}):
            (hit,) = store.recall("needle", **only)
            assert (hit.id, hit.snippet.endswith("needle")) == (id, True)
        assert not store.recall("needle", tags="other")
    assert not rows_read


def test_a_long_record_is_read_again_only_for_its_last_vector(location, rows_read, monkeypatch):
    monkeypatch.setattr("harkback.core.embedding._BATCH", 1)
    with reopen(location) as store:
        store.session("chat").add(LONG * 2, defer=True)
        found = []

        def recall(done, total):
            rows_read.clear()
            found.append((len(store.recall("word7", mode="vector")), bool(rows_read)))

        core_of(store).embedding.embed_pending([store.space], recall)
    assert len(found) > 5
    assert found == [(0, False)] * (len(found) - 1) + [(1, True)]


def test_optimize_indexes_the_vectors_that_a_long_record_has_so_far(
    location, rows_read, monkeypatch
):
    monkeypatch.setattr("harkback.core.embedding._BATCH", 1)
    with reopen(location) as store:
        store.session("chat").add(LONG * 2, defer=True)
        with pytest.raises(ZeroDivisionError):
            core_of(store).embedding.embed_pending([store.space], lambda *_: 1 / 0)
        core_of(store).indexer.optimize()
        assert len(store.recall("word7", mode="vector")) == 1


def test_a_few_chunks_with_many_terms_are_saved_as_columns(location, rows_read, monkeypatch):
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 6)
    with reopen(location) as store:
        store.session("chat").add("北京大学" * 300)
        (segment,) = saved_segments(store)
        assert len(segment) <= 6
        assert len(store.recall("大学", mode="keyword")) == 1


def test_facets_are_indexed_once_however_many_chunks_their_record_has(location, rows_read):
    with reopen(location) as store:
        store.session("chat").add("same " * 2000, metadata={f"k{n}": n for n in range(500)})
        (segment,) = saved_segments(store)
    assert len(segment) > 10
    assert len(segment.index.rows) == 500 + 3 * len(segment)  # The term, the kind and the role.


@pytest.mark.parametrize("most_cached", [3, 5000])
def test_a_long_record_does_not_decide_what_is_usual_in_its_scope(
    location, monkeypatch, most_cached
):
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", most_cached)
    with reopen(location) as store:
        store.session("chat").add_many([{"text": "One"}, {"text": LONG * 15}, {"text": "Two"}])
        with store._pipeline.gather(recall_request("one", {})) as (_, _, candidates, _):
            assert len(candidates.background) == 2 + SAMPLED_CHUNKS < len(candidates.cosines)


def test_a_rehearsal_leaves_nothing_for_the_real_write(store, monkeypatch):
    monkeypatch.setattr(state, "DRAFTED_UNDER_LOCK", 100)
    old = store.remember("Lives in Oslo", key="city", at="2020-01-01")
    store.remember("Short", key="long", pinned=True)
    moves = [{"text": f"Lives in {city}", "key": "city"} for city in ("Rome", "Oslo")]
    store.remember_many([*moves, {"text": LONG, "key": "long"}])
    assert store.get(old.id).at > old.at
