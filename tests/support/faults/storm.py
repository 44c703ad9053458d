"""Four writers and two recallers share a store, damage its columns, and are killed repeatedly."""

import itertools
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass
from functools import partialmethod
from multiprocessing.connection import wait
from pathlib import Path

from filelock import FileLock

from harkback.indexes.vector import feeder
from harkback.storage import migrations, read_space
from harkback.storage.tables.audit import DEFERRED
from tests.support import texts
from tests.support.faults import columns, whereabouts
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
from tests.support.faults.whereabouts import BRIEF_PLACES, Whereabouts
from tests.support.stores import left_on_disk, sql

WRITERS = {"ann": "east", "bob": "east", "cat": "west", "dan": "west"}
SPACES = ("east", "west")
JOBS = ("write", "embed", "index", "forget", "erase", "deferred erase", "scrub", "mending recall")
TARGETS = (*JOBS, *BRIEF_PLACES)
KILLS = "kills in the middle of a call"
STRAYS = "stray segment files found after a kill"
_TRAIN_FROM = 50  # So that kills reach training too.
# Locks are held for milliseconds here, so the usual 50 between tries would leave the cores idle.
_ACQUIRE_PROMPTLY = partialmethod(FileLock.acquire, poll_interval=0.005)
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

    def whereabouts_file(self, name):
        return self.place / f"whereabouts of {name}"

    def tally(self, what, names):
        """Record events where a kill cannot lose them. Each name counts once."""
        with (self.place / "tally").open("ab", buffering=0) as file:
            file.write("".join(f"{what}\t{name}\n" for name in names).encode())

    def tallied(self):
        lines = set((self.place / "tally").read_text().splitlines())
        return Counter(line.partition("\t")[0] for line in lines)

    def open(self, space, *, background=True):
        """Open the store as a release with one more migration would."""
        if _NEXT_MIGRATION not in migrations.MIGRATIONS:
            migrations.MIGRATIONS.append(_NEXT_MIGRATION)
        feeder.TRAIN_FROM = _TRAIN_FROM
        FileLock.acquire = _ACQUIRE_PROMPTLY
        columns.lower_thresholds(background=background)
        return open_store(self.folder, self.index, space=space)

    def watch(self, name, step=lambda _: None):
        """Have this process record where it is, and the stray files that it comes upon."""
        (where := Whereabouts(self.whereabouts_file(name))).follow_the_columns(step)
        whereabouts.before_each_update(
            lambda files, listed: self.tally(STRAYS, {*files} - {*listed})
        )
        return where


def storm(place, index, seed, kills=24, records=50, pause=0.005, stamina=0.7):
    """Run the storm, and return counts of events.

    Each space starts with `records` records, and each recaller rests `pause` seconds at a time.
    `stamina` is a writer's chance of finishing one more job before it starts the fatal one.
    """
    scene, rng, counts = Scene(place, index), random.Random(seed), Counter()

    def count_kill(child, name, target):
        assert _was_killed(child)
        places = whereabouts.last_seen(scene.whereabouts_file(name))
        counts[f"kills aimed at {target}"] += 1
        counts[KILLS if places else "kills between calls"] += 1
        counts.update(f"kills that landed in {each}" for each in places if each != "a call")

    in_child(_fill, scene, records)
    for _ in range(3):
        count_kill(Child(_die_migrating, scene, rng.random()), "migration", "migration")
    lengths = in_child(_measure, scene, rng.random())
    targets = [TARGETS[number % len(TARGETS)] for number in range(kills)]
    rng.shuffle(targets)
    with supervised() as children:
        for space in SPACES:
            children[space] = Child(_recall, scene, space, pause, rng.random())
        doomed = {}
        while targets or doomed:
            for name in sorted(WRITERS.keys() - doomed.keys())[: len(targets)]:
                doomed[name] = targets.pop()
                children[name] = Child(
                    _write, scene, name, len(targets), doomed[name], lengths, stamina, rng.random()
                )
            outcomes = [children[name].outcome for name in doomed]
            assert wait(outcomes, TIMEOUT_SECONDS), f"these writers hang: {doomed}"
            for name in [name for name in doomed if children[name].has_ended()]:
                count_kill(children[name], name, doomed.pop(name))
                # Seldom, since a warm cache is the more likely to be wrong.
                if rng.random() < 0.1:
                    children[space := WRITERS[name]].kill()
                    count_kill(children[space], space, "a warm recaller")
                    children[space] = Child(_recall, scene, space, pause, rng.random())
        scene.stop_file.touch()
        for space in SPACES:
            children[space].result()
    return counts + in_child(_audit, scene, records) + scene.tallied()


def _was_killed(child):
    """Return whether the child ended by SIGKILL, and not by a crash."""
    try:
        child.result()
    except KilledError as death:
        return -death.args[0] == signal.SIGKILL
    return False


def _fill(scene, records):
    columns.lower_thresholds()
    for space in SPACES:
        with open_store(scene.folder, scene.index, space=space) as store:
            store.session(f"old/{space}").add_many(
                {"text": f"{COMMON_WORD} {space} log{number}"} for number in range(records)
            )
            store.optimize()


def _die_migrating(scene, seed):
    where = scene.watch("migration")
    with Fuse(random.Random(seed), signal.SIGKILL).lit(_MIGRATION_STEPS), where.within():
        scene.open(SPACES[0])


class _Worker:
    """One life of a writer. Each job is a method, and is given a batch that was just written."""

    def __init__(self, scene, name, life, rng):
        self.fuse = Fuse(rng, signal.SIGKILL)
        self.where = scene.watch(name, self.fuse.step)
        self._scene, self._rng, self._journal = scene, rng, scene.journal()
        self._sessions = (f"{name}/{life}/{number}" for number in itertools.count())
        self.store = scene.open(WRITERS[name])

    def prepare(self, job):
        """Do what must come before the job, and return the job."""
        batch = self._write(defer=self._rng.random() < 0.5)
        if job == "scrub":
            self._erase(batch, defer=True)
        elif job == "mending recall":
            _damage_a_segment(self._scene, self.store, self._rng)
        return {
            "write": lambda: self._write(defer=True),
            "embed": lambda: self._write(defer=False),
            "index": self.store.optimize,
            "forget": lambda: self._forget(batch),
            "erase": lambda: self._erase(batch, defer=False),
            "deferred erase": lambda: self._erase(batch, defer=True),
            "scrub": self.store.optimize,
            "mending recall": lambda: self._recall(batch),
        }[job]

    def _attempt(self, job, batch, call):
        self._journal.note(batch, f"{job} tried")
        result = call()
        self._journal.note(batch, f"{job} done")
        return result

    def _write(self, *, defer):
        batch = Batch(self.store.space, next(self._sessions))
        session, messages = self.store.session(batch.session), [{"text": t} for t in batch.texts]
        self._attempt("write", batch, lambda: session.add_many(messages, defer=defer))
        return batch

    def _forget(self, batch):
        self._attempt("forget", batch, lambda: self.store.forget(prefix=batch.session))

    def _erase(self, batch, *, defer):
        token = self.store.plan_erase(prefix=batch.session).token
        if self._attempt("erase", batch, lambda: self.store.erase(token, defer=defer)).complete:
            # At once, since the next update of the columns would hide what this one left.
            assert not columns.holding(self._scene.folder, batch.marker), ("not scrubbed", batch)

    def _recall(self, batch):
        hits = self.store.recall(batch.marker, mode="keyword", k=BATCH)
        assert sorted(texts(hits)) == batch.texts, ("hidden", batch, hits.notes)


def _measure(scene, seed):
    """Do each job once, and return how many statements each took."""
    worker = _Worker(scene, "ann", "first", random.Random(seed))
    with worker.store:
        for job in JOBS:
            call = worker.prepare(job)
            with worker.fuse.measuring(job):
                call()
    whereabouts.last_seen(scene.whereabouts_file("ann"))
    return worker.fuse.lengths


def _write(scene, name, life, target, lengths, stamina, seed):
    """Do some jobs at random, then repeat the one that is the target until the kill comes."""
    rng = random.Random(seed)
    worker = _Worker(scene, name, life, rng)
    with worker.where.within():
        while rng.random() < stamina:
            worker.prepare(rng.choice(JOBS))()
        if target in BRIEF_PLACES:
            job = rng.choice(["index", "erase", "scrub", "mending recall"])
            lit = worker.fuse.lit(BRIEF_PLACES[target], target)
        else:
            job, lit = target, worker.fuse.lit(lengths[target])
        call = worker.prepare(job)
        with lit:
            for _ in range(100):
                call()
                # A recall that mends nothing reaches none of the brief places.
                call = worker.prepare(job if target in JOBS else "index")
            raise AssertionError(f"no kill came in {target}")


def _damage_a_segment(scene, store, rng):
    database = store._core.database
    with database.read() as tx:
        key = read_space(tx, store.space).key
    # Without the lock, a copy could bring back a file that an erasure has just deleted.
    with database.locked(f"columns-{key}"):
        if paths := [path for path in columns.listed_files(database, store.space) if path.exists()]:
            path = rng.choice(paths)
            scene.tally("segment files deleted or cut", [path])
            (scene.place / f"damaged {path.name}").touch()
            rng.choice([columns.delete, columns.replace_by_a_cut_copy])(path, rng)


def _recall(scene, space, pause, seed):
    rng, journal, where = random.Random(seed), scene.journal(), scene.watch(space)
    with scene.open(space) as store:
        for number in itertools.count():
            if number >= 20 and scene.stop_file.exists():
                return
            batches = list(journal.batches().values())
            # Mostly the latest, whose writers are still at work.
            batch = rng.choice(batches[-12:] if rng.random() < 0.8 else batches)
            if rng.random() < 0.03:
                _damage_a_segment(scene, store, rng)
            with where.within():
                _require_right_recall(store, journal, batch, rng)
            scene.tally("recalls checked", [f"{seed} {number}"])
            time.sleep(0 if scene.stop_file.exists() else pause)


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
    batches, erased = list(scene.journal().batches().values()), []
    for space in SPACES:
        with scene.open(space, background=False) as store:
            assert [each for each in store.check().problems if not _is_due(scene, each)] == []
            # First as the storm left the columns, and then as `optimize` does.
            _require_in_the_columns(store, batches)
            assert store.optimize().pending_vectors == 0
            _require_in_the_columns(store, batches)
            assert len(store.session(f"old/{space}").messages()) == records
            for batch in batches:
                # This includes the erasures that a kill cut off after their commit.
                if not _require_as_journalled(store, batch) and batch.space == space:
                    erased += [batch.marker] * ("erase tried" in batch.events)
            if space == SPACES[-1]:
                assert store.check().problems == []
    assert sql(scene.folder, "SELECT count(*) FROM later") == [(_MIGRATION_STEPS,)]
    columns.require_only_listed_files(scene.folder)
    kept = next(batch.marker for batch in batches if batch.is_kept)
    assert columns.holding(scene.folder, kept), "a search of the segments' bytes proves nothing"
    assert left_on_disk(scene.folder, kept, *erased) == [kept]
    return Counter(
        {
            "acknowledged messages kept": BATCH * sum(batch.is_kept for batch in batches),
            "batches forgotten or erased": sum(batch.is_gone for batch in batches),
        }
    )


def _is_due(scene, problem):
    """Return whether the problem is one that the storm made on purpose, and no kill did."""
    if problem.part == "erasure":
        return sql(scene.folder, "SELECT DISTINCT steps_left FROM audit WHERE steps_left") == [
            (DEFERRED,)
        ]
    damaged = [path.name.removeprefix("damaged ") for path in scene.place.glob("damaged *")]
    return problem.part == "keywords" and any(name in problem.message for name in damaged)


def _require_in_the_columns(store, batches):
    """Assert that recall over the whole space finds exactly the batches that SQL has."""
    ours = [batch for batch in batches if batch.space == store.space]
    for start in range(0, len(ours), 8):
        group = ours[start : start + 8]
        hits = store.recall(" ".join(batch.marker for batch in group), mode="keyword", k=50)
        stored = [text for each in group for text in texts(store.session(each.session).messages())]
        assert sorted(texts(hits)) == sorted(stored), (group, hits.notes)


def _require_as_journalled(store, batch):
    found = texts(store.session(batch.session).messages())
    if batch.is_gone or batch.space != store.space:
        assert found == [], batch
        return found
    assert found == batch.texts or not (found or batch.is_kept), ("lost or torn", found, batch)
    hits = store.recall(batch.marker, session=batch.session, mode="vector")
    assert (sorted(texts(hits)), hits.notes) == (found, []), batch
    return found
