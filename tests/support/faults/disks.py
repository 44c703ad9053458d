"""A disk that fills, a folder that cannot be written, and files that are cut short."""

import ctypes
import itertools
import os
import random
import resource
import shutil
import sys
from collections import Counter
from contextlib import contextmanager

import pytest

from harkback import StoreError
from harkback.indexes.columns.writer import Effort
from tests.support import texts
from tests.support.faults import columns
from tests.support.faults.children import open_store
from tests.support.stores import erase, exported, left_on_disk

NOTES = 300
# As shares of the database: too little for the log, for a checkpoint, and for a rewrite.
_ROOM = (0.2, 0.5, 1)
MODES = ("hybrid", "keyword", "vector")
_DAMAGE = (
    columns.delete,
    columns.replace_by_a_cut_copy,
    columns.cut_in_place,
    columns.zero_the_end,
)


def fill(folder, index, notes=NOTES):
    with open_store(folder, index) as store:
        store.session("notes").add_many({"text": f"note{n}"} for n in range(notes))
        store.session("secret").add("zanzibar")
        store.optimize()


def require_found(store, number):
    """Assert that every mode recalls a record, and return the notes of those recalls."""
    notes = []
    for mode in MODES:
        hits = store.recall(f"note{number}", mode=mode, k=1)
        assert texts(hits) == [f"note{number}"], (mode, hits.notes)
        notes += hits.notes
    return notes


@contextmanager
def room_for(size):
    """Let no file be written past this size. The limit binds the whole process, so use a child."""
    sys.dont_write_bytecode = True  # An import in the block would leave a truncated cache file.
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def full_disk(place, index, seed):
    """Run every job on a full disk. Each must succeed, or fail atomically and say why."""
    rng, folder, counts = random.Random(seed), place / "store", Counter()
    with room_for(rng.randrange(100_000)), pytest.raises(StoreError, match="space"):
        open_store(folder, index)
    fill(folder, index)
    with room_for(rng.randrange(4, 30_000)), pytest.raises(StoreError, match="is full"):
        open_store(folder, index)
    acknowledged, database = [], (folder / "harkback.db").stat().st_size
    with open_store(folder, index) as store:

        def write():
            batch = [f"late{len(acknowledged) + n} {'pad ' * rng.randrange(600)}" for n in range(3)]
            store.session("late").add_many([{"text": text} for text in batch])
            acknowledged.extend(batch)

        def erase_secret():
            erase(store, prefix="secret")

        def back_up():
            store.backup(place / f"backup{counts.total()}")

        for size in (0, *(round(database * rng.uniform(least, 2 * least)) for least in _ROOM)):
            store.optimize()
            write()
            with room_for(size):
                for job in rng.sample([write] * 6 + [store.optimize, erase_secret, back_up], 9):
                    try:
                        job()
                        counts["jobs that had room"] += 1
                    except StoreError as error:
                        assert "space" in str(error), error  # noqa: PT017
                        counts["jobs refused"] += 1
                    require_found(store, rng.randrange(NOTES))
        erase_secret()
    with open_store(folder, index) as store:
        assert texts(store.session("late").messages()) == acknowledged
        assert store.optimize().pending_vectors == 0
        assert (store.check().problems, require_found(store, 7)) == ([], [])
    assert left_on_disk(folder, "zanzibar", "note7") == ["note7"]
    columns.require_only_listed_files(folder)
    if columns.segment_files(folder):
        counts += _no_room_for_columns(folder, index, rng)
    return counts


def _no_room_for_columns(folder, index, rng):
    """Lose the columns, on a disk that fills partway through a new segment."""
    room = rng.randrange(max(path.stat().st_size for path in columns.segment_files(folder)) // 2)
    columns.delete_all(folder)
    with open_store(folder, index) as store:
        with room_for(room):
            with pytest.raises(StoreError, match=r"Cannot write the index.*space"):
                store.optimize()
            assert columns.segment_files(folder) == []
            assert "Recall was slow" in require_found(store, rng.randrange(NOTES))[0]
        store.optimize()
        assert (store.check().problems, require_found(store, 7)) == ([], [])
    columns.require_only_listed_files(folder)
    return Counter({"columns that had no room": 1})


def truncated_database(place, index, seed, cuts=6):
    """Truncate the database. Both an open store and a reopened one must report the damage."""
    rng, counts = random.Random(seed), Counter()
    fill(place / "whole", index)
    size = (place / "whole" / "harkback.db").stat().st_size
    for cut in range(cuts):
        folder = shutil.copytree(place / "whole", place / f"cut{cut}")
        # Anywhere, within the last page, and at the edge of a page.
        left = (rng.randrange(size), size - rng.randint(1, 8191), rng.randrange(0, size, 8192))
        with open_store(folder, index) as warm:
            require_found(warm, 7)
            os.truncate(folder / "harkback.db", left[cut % 3])
            for call in (lambda: require_found(warm, 9), lambda: warm.remember("more")):
                with pytest.raises(StoreError, match="damaged"):
                    call()
        with pytest.raises(StoreError, match="damaged"):
            open_store(folder, index)
        counts["databases cut"] += 1
    return counts


def truncated_index(place, index, seed, records=NOTES):
    """Truncate each LanceDB file in turn. Recall must stay right, and `optimize` repair it."""
    rng, whole, counts = random.Random(seed), place / "whole", Counter()
    fill(whole, "lancedb", records)
    files = [path.relative_to(whole) for path in (whole / "vectors").rglob("*") if path.is_file()]
    for cut, name in enumerate(sorted(files)):
        folder = shutil.copytree(whole, place / f"cut{cut}")
        os.truncate(folder / name, rng.choice([0, rng.randrange((folder / name).stat().st_size)]))
        with open_store(folder, index) as store:
            if notes := require_found(store, rng.randrange(NOTES)):
                assert "harkback optimize" in notes[0]
                assert not store.check().ok
                counts["damage reported by recall"] += 1
            store.session("late").add("more")
            assert store.optimize().indexed_vectors == records + 2, name
            assert (store.check().problems, require_found(store, 7)) == ([], []), name
        counts["index files cut"] += 1
    return counts


def damaged_columns(place, index, seed, cases=6):
    """Damage each segment in turn, in several ways, before or after a store has mapped it.

    Recall must stay right and mend the columns by itself, and so must `optimize` and `check`.
    """
    rng, whole, counts = random.Random(seed), place / "whole", Counter()
    columns.lower_thresholds()
    fill(whole, index)
    with open_store(whole, index) as store:
        # A last segment so small that recall reads around it, and which hides an earlier row.
        store.forget(prefix="secret")
        store.session("late").add("kettle")
        store._core.indexer.columns.update(Effort.SAVE)
    names = [path.name for path in columns.segment_files(whole)]
    assert len(names) >= 3
    choices = names, _DAMAGE, (True, False), ("recall", "optimize", "check")
    turns = zip(*(_in_turn(each, rng) for each in choices), strict=True)
    for name, damage, is_warm, mender in itertools.islice(turns, cases):
        folder = shutil.copytree(whole, place / f"cut{counts.total()}")
        case = name, damage.__name__, is_warm, mender
        with open_store(folder, index) as store:
            if is_warm:
                require_found(store, 7)
            damage(folder / "columns" / name, rng)
            assert [problem.part for problem in store.check().problems] == ["keywords"], case
            if mender == "optimize":
                store.optimize()
            elif mender == "check":
                assert store.check(repair=True).ok, case
            for number in (0, rng.randrange(NOTES), NOTES - 1):
                assert require_found(store, number) == [], case
            assert texts(store.recall("zanzibar kettle", mode="keyword")) == ["kettle"], case
        with open_store(folder, index) as store:
            assert store.check().problems == [], case
        columns.require_only_listed_files(folder)
        counts["segment files deleted or cut"] += 1
    return counts


def _in_turn(choices, rng):
    while True:
        yield from rng.sample(choices, len(choices))


def obey_permissions():
    """Drop root's power to ignore file permissions. Staying root keeps Python readable."""
    if os.geteuid() == 0:
        libc = ctypes.CDLL(None)
        header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert libc.capget(header, sets) == 0
        for effective_then_permitted in (0, 1):
            sets[effective_then_permitted] &= ~(1 << 1)  # CAP_DAC_OVERRIDE
        assert libc.capset(header, sets) == 0


@contextmanager
def write_protected(paths):
    modes = {path: path.stat().st_mode for path in paths}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def read_everything_and_write_nothing(folder, index, elsewhere):
    obey_permissions()
    with open_store(folder, index) as store:
        assert require_found(store, 7) == []
        assert len(store.session("notes").messages()) == NOTES
        assert "note7" in store.context("note7", min_relevance=0)
        assert "zanzibar" in exported(store)
        assert store.check().problems == []
        for refused in (
            lambda: store.session("notes").add("more"),
            lambda: store.forget(prefix="secret"),
            lambda: erase(store, prefix="secret"),
            store.optimize,
        ):
            with pytest.raises(StoreError, match="read-only"):
                refused()
        with open_store(store.backup(elsewhere), index) as copy:
            copy.remember("a copy can be written")
            return texts(copy.session("late").messages())
