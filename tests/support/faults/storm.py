"""Four writers and two recallers share a store, and are killed over and over."""

import random
import signal
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harkback.indexes.vector import feeder
from harkback.storage import migrations
from tests.support import texts
from tests.support.faults.children import (
    TIMEOUT_SECONDS,
    Child,
    KilledError,
    in_child,
    open_store,
    supervised,
)
from tests.support.faults.fuse import Fuse
from tests.support.faults.journal import BATCH, COMMON_WORD, Batch, Journal
from tests.support.stores import erase, left_on_disk, sql

WRITERS = {"ann": "east", "bob": "east", "cat": "west", "dan": "west"}
SPACES = ("east", "west")
JOBS = ("write", "embed", "index", "forget", "erase")
_TRAIN_FROM = 50  # So that kills reach training too.
_MIGRATION_STEPS = 40
# It cannot be applied twice, and a half of it would show.
_NEXT_MIGRATION = "CREATE TABLE later (step INTEGER);" + "".join(
    f"INSERT INTO later VALUES ({step});" for step in range(_MIGRATION_STEPS)
)


@dataclass(frozen=True)
class Scene:
    place: Path
    index: str

    @property
    def folder(self):
        return self.place / "store"

    @property
    def stop_file(self):
        return self.place / "stop"

    def journal(self):
        return Journal(self.place / "journal")

    def open(self, space):
        """Open the store as a release with one more migration would."""
        if _NEXT_MIGRATION not in migrations.MIGRATIONS:
            migrations.MIGRATIONS.append(_NEXT_MIGRATION)
        feeder.TRAIN_FROM = _TRAIN_FROM
        return open_store(self.folder, self.index, space=space)


def storm(place, index, seed, kills=10, records=50):
    """Run the storm, and return counts of events. Each space starts with `records` records."""
    scene, rng, counts = Scene(place, index), random.Random(seed), Counter()
    in_child(_fill, scene, records)
    for _ in range(3):
        assert _was_killed(Child(_die_migrating, scene, rng.random()))
        counts["kills in migration"] += 1
    fatal_jobs = [JOBS[number % len(JOBS)] for number in range(kills)]
    rng.shuffle(fatal_jobs)
    with supervised() as children:
        for space in SPACES:
            children[space] = Child(_recall, scene, space, rng.random())
        doomed, deadline = {}, time.monotonic() + TIMEOUT_SECONDS
        while fatal_jobs or doomed:
            for name in sorted(WRITERS.keys() - doomed.keys())[: len(fatal_jobs)]:
                doomed[name] = fatal_jobs.pop()
                children[name] = Child(
                    _write, scene, name, len(fatal_jobs), doomed[name], rng.random()
                )
            time.sleep(0.005)
            assert time.monotonic() < deadline, f"these writers hang: {doomed}"
            for name in [name for name in doomed if children[name].has_ended()]:
                assert _was_killed(children[name])
                counts[f"kills in {doomed.pop(name)}"] += 1
                deadline = time.monotonic() + TIMEOUT_SECONDS
                # Seldom, since a warm cache is the more likely to be wrong.
                if rng.random() < 0.15:
                    children[space := WRITERS[name]].kill()
                    assert _was_killed(children[space])
                    children[space] = Child(_recall, scene, space, rng.random())
                    counts["kills in recall"] += 1
        scene.stop_file.touch()
        for space in SPACES:
            counts += children[space].result()
    return counts + in_child(_audit, scene, records)


def _was_killed(child):
    """Return whether the child ended by one of the storm's signals, and not by a crash."""
    try:
        child.result()
    except KilledError as death:
        return -death.args[0] in (signal.SIGKILL, signal.SIGALRM)
    return False


def _fill(scene, records):
    for space in SPACES:
        with open_store(scene.folder, scene.index, space=space) as store:
            store.session(f"old/{space}").add_many(
                {"text": f"{COMMON_WORD} {space} log{number}"} for number in range(records)
            )
            store.optimize()


def _die_migrating(scene, seed):
    with Fuse(random.Random(seed), signal.SIGKILL).lit("migrate", _MIGRATION_STEPS):
        scene.open(SPACES[0])


def _write(scene, name, life, fatal_job, seed):
    """Do each job once, then die in the middle of the job `fatal_job`."""
    rng, journal = random.Random(seed), scene.journal()
    fuse = Fuse(rng, signal.SIGKILL)
    store = scene.open(WRITERS[name])
    numbers = iter(range(1000))

    def attempt(job, batch, call):
        journal.note(batch, f"{job} tried")
        call()
        journal.note(batch, f"{job} done")

    def write(defer):
        batch = Batch(store.space, f"{name}/{life}/{next(numbers)}")
        messages = [{"text": text} for text in batch.texts]
        attempt(
            "write", batch, lambda: store.session(batch.session).add_many(messages, defer=defer)
        )
        return batch

    jobs = {
        "write": lambda _: write(defer=True),
        "embed": lambda _: write(defer=False),
        "index": lambda _: store.optimize(),
        "forget": lambda batch: attempt(
            "forget", batch, lambda: store.forget(prefix=batch.session)
        ),
        "erase": lambda batch: attempt("erase", batch, lambda: erase(store, prefix=batch.session)),
    }
    for job in [*rng.sample(JOBS, len(JOBS)), fatal_job]:
        batch = write(defer=rng.random() < 0.5)
        with fuse.lit(job) if fuse.has_measured(job) else fuse.measuring(job):
            jobs[job](batch)


def _recall(scene, space, seed):
    rng, journal, counts = random.Random(seed), scene.journal(), Counter()
    with scene.open(space) as store:
        while counts["recalls"] < 20 or not scene.stop_file.exists():
            if batches := list(journal.batches().values()):
                # Mostly the latest, whose writers are still at work.
                batch = rng.choice(batches[-12:] if rng.random() < 0.8 else batches)
                _require_right_recall(store, journal, batch, rng)
                counts["recalls"] += 1
            time.sleep(0.005)
    return counts


def _require_right_recall(store, journal, batch, rng):
    gone = {session for session, other in journal.batches().items() if other.is_gone}
    was_kept = batch.is_kept and batch.space == store.space
    prefix = rng.choice([None, batch.session.partition("/")[0], batch.session])
    mode = rng.choice(["hybrid", "keyword", "vector"])
    hits = store.recall(f"{batch.marker} {COMMON_WORD}", prefix=prefix, mode=mode, k=30)
    asked, batches = (store.space, batch, prefix, mode, hits.notes), journal.batches()
    for hit in hits:
        owner = hit.session[4:] if hit.session.startswith("old/") else batches[hit.session].space
        assert owner == store.space, ("another space's record", hit, asked)
        assert f"{hit.session}/".startswith(f"{prefix}/" if prefix else ""), (hit, asked)
        assert hit.session not in gone, ("a removed record", hit, asked)
    found = sorted(hit.text for hit in hits if hit.session == batch.session)
    if mode != "vector":
        must_be_found = was_kept and batch.is_kept
        assert found == batch.texts or not (found or must_be_found), ("lost or torn", found, asked)
    elif prefix is None:
        assert hits, ("an empty answer", asked)


def _audit(scene, records):
    batches = list(scene.journal().batches().values())
    for space in SPACES:
        with scene.open(space) as store:
            assert store.check().problems == []
            assert store.optimize().pending_vectors == 0
            assert len(store.session(f"old/{space}").messages()) == records
            for batch in batches:
                _require_as_journalled(store, batch)
    assert sql(scene.folder, "SELECT count(*) FROM later") == [(_MIGRATION_STEPS,)]
    erased = [batch.marker for batch in batches if "erase done" in batch.events]
    kept = next(batch.marker for batch in batches if batch.is_kept)
    assert left_on_disk(scene.folder, kept, *erased) == [kept]
    return Counter(
        {
            "acknowledged messages kept": BATCH * sum(batch.is_kept for batch in batches),
            "batches forgotten or erased": sum(batch.is_gone for batch in batches),
        }
    )


def _require_as_journalled(store, batch):
    found = texts(store.session(batch.session).messages())
    if batch.is_gone or batch.space != store.space:
        assert found == [], batch
        return
    assert found == batch.texts or not (found or batch.is_kept), ("lost or torn", found, batch)
    hits = store.recall(batch.marker, session=batch.session, mode="vector")
    assert (sorted(texts(hits)), hits.notes) == (found, []), batch
