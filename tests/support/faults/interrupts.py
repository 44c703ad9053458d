"""Ctrl-C at a seeded point of each long job, in a process that then carries on."""

import io
import itertools
import random
import signal
from collections import Counter

import pytest

from harkback import Store
from harkback.indexes.columns import reader
from tests.support import WordEmbedder, texts
from tests.support.faults import columns
from tests.support.faults.children import open_store
from tests.support.faults.disks import NOTES, fill, require_found
from tests.support.faults.fuse import Fuse
from tests.support.faults.whereabouts import BRIEF_PLACES, MERGING, Whereabouts
from tests.support.stores import erase, exported, left_on_disk, sql

_BULK = 100


def ctrl_c(place, index, seed, rounds=2):
    rng, folder, counts = random.Random(seed), place / "store", Counter()
    fill(folder, index)
    fuse = Fuse(rng, signal.SIGINT)
    with open_store(folder, index) as store:
        for round in range(1 + rounds):
            for job, call in _jobs(store, place, round):
                if not round:
                    with fuse.measuring(job):
                        call()
                    continue
                # A prompt keeps the traceback, and so all that the call held, alive like this.
                with pytest.raises(KeyboardInterrupt) as _kept, fuse.lit(fuse.lengths[job]):
                    call()
                counts[f"interrupts of {job}"] += 1
                sql(folder, "PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE; COMMIT")
                store.remember(f"still usable after {job} {round}")
                for session in store.sessions.list(prefix="bulk"):
                    assert len(store.session(session.name).messages()) == _BULK, "a torn job"
            store.reindex(_embedder(round))
            erase(store, prefix="bulk")
    with Store(folder, embedder=_embedder(rounds), index=index) as store:
        assert store.optimize().pending_vectors == 0
        assert store.stats().memories == counts.total()
        assert (store.check().problems, require_found(store, rng.randrange(NOTES))) == ([], [])
    assert left_on_disk(folder, "quokka", "note7") == ["note7"]
    columns.require_only_listed_files(folder)
    return counts


def ctrl_c_in_columns(place, index, seed, rounds=1):
    """Interrupt each step of saving columns, in a recall that mends them and in a scrub."""
    rng, folder, counts = random.Random(seed), place / "store", Counter()
    columns.lower_thresholds()
    fill(folder, index)
    fuse = Fuse(rng, signal.SIGINT)
    Whereabouts(place / "whereabouts").follow_the_columns(fuse.step)
    with open_store(folder, index) as store:
        jobs = {"recall": lambda: store.recall("note7"), "scrub": store.optimize}
        for _, job, where in itertools.product(range(rounds), jobs, BRIEF_PLACES):
            store.session("bulk").add_many({"text": f"quokka {number}"} for number in range(9))
            store.optimize()
            store.erase(store.plan_erase(prefix="bulk").token, defer=True)
            # And one from a full segment, which nothing but the scrub has cause to rewrite.
            (old,) = store.recall(f"note{100 + counts.total()}", mode="keyword", k=1)
            store.erase(store.plan_erase(id=old.id).token, defer=True)
            # Whole segments are merged to drop the erased rows, and cut ones are made again.
            for path in columns.segment_files(folder) if where != MERGING else ():
                columns.replace_by_a_cut_copy(path, rng)
            late = [{"text": f"late{number}"} for number in range(reader.MAX_UNSAVED + 1)]
            with pytest.raises(KeyboardInterrupt) as _kept, fuse.lit(BRIEF_PLACES[where], where):
                _never_finish(store, late, jobs[job], f"the {job} was not {where}")
            counts["interrupts in columns"] += 1
            notes = require_found(store, rng.randrange(100))
            assert [note for note in notes if "pending" not in note] == []
            assert texts(store.recall("quokka", mode="keyword")) == []
            assert old.text not in texts(store.recall(old.text))
            store.optimize()
            assert store.check().problems == []
            columns.require_only_listed_files(folder)
            assert left_on_disk(folder, "quokka", old.text, "note7") == ["note7"]
    return counts


def _never_finish(store, late, call, message):
    for _ in range(3):  # A new segment may have none before it that is small enough to merge with.
        store.session("late").add_many(late, defer=True)  # So that the recall saves them.
        call()
    raise AssertionError(message)


def _embedder(round):
    return WordEmbedder(f"test/round{round}", 32)


def _jobs(store, place, round):
    def add(store, name, defer):
        messages = [{"text": f"quokka {number}"} for number in range(_BULK)]
        store.session(f"bulk/{name}{round}").add_many(messages, defer=defer)

    with open_store(place / f"source{round}", "auto") as source:
        add(source, "imported", defer=True)
        export = exported(source)
    yield "add_many", lambda: add(store, "written", defer=False)
    yield "import", lambda: store.import_(io.StringIO(export))
    add(store, "deferred", defer=True)
    yield "optimize", store.optimize
    yield "reindex", lambda: store.reindex(_embedder(round))
    yield "check", store.check
    yield "erase", lambda: erase(store, prefix="bulk")
