"""Make a small store use columns as a large one does, and inspect or damage their files."""

import os
from contextlib import suppress

from harkback.indexes import indexer
from harkback.indexes.columns import building, reader, snapshot
from harkback.indexes.columns.segment import LAYOUT
from harkback.storage import read_space
from harkback.storage.tables.segments import list_segments
from tests.support.stores import sql


def lower_thresholds(*, background=False):
    """Have a few dozen records fill several segments. It binds the process, so use a child."""
    indexer.MAX_CACHED_CHUNKS = 10
    indexer.BACKLOG = 6
    reader.MAX_UNSAVED = 24
    building.MAX_ROWS = 128
    building._BATCH = 32  # No segment is split within a batch.
    building.LEAST_SKETCHED = 40
    snapshot._ALWAYS_MERGED = 2
    if background:
        indexer.LONG_LIVED_SECONDS = 0.02


def with_low_thresholds(function, *arguments):
    lower_thresholds()
    return function(*arguments)


def segment_files(folder):
    return sorted((folder / "columns").glob("*"))


def holding(folder, word):
    """Return the segment files that have this word among their bytes."""
    found = []
    for path in segment_files(folder):
        with suppress(FileNotFoundError):  # Another process has merged it away.
            found += [path] * (word.encode() in path.read_bytes())
    return found


def listed_files(database, space):
    with database.read() as tx:
        rows = list_segments(tx, read_space(tx, space), LAYOUT)
    return [database.location / "columns" / row.name for row in rows]


def delete_all(folder):
    for path in segment_files(folder):
        path.unlink()


def require_only_listed_files(folder):
    """Assert that the folder holds every listed segment, whole, and nothing else."""
    found = {path.name: path.stat().st_size for path in segment_files(folder)}
    listed = dict(sql(folder, "SELECT name, size FROM segments"))
    assert found == listed, ("stray, missing or cut files", found.items() ^ listed.items())


def _shorter(path, rng):
    return rng.choice([0, rng.randrange(path.stat().st_size or 1)])


def delete(path, _rng):
    path.unlink()


def replace_by_a_cut_copy(path, rng):
    """Keep the file's time too, as a copy of the store would, so that only its size tells."""
    copy, status = path.parents[2] / f"copy of {path.name}", path.stat()
    copy.write_bytes(path.read_bytes()[: _shorter(path, rng)])
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    copy.replace(path)


def cut_in_place(path, rng):
    """Use this only while nothing is reading the file's mapping, which would raise SIGBUS."""
    os.truncate(path, _shorter(path, rng))


def zero_the_end(path, rng):
    """Leave what an interrupted copy does, if it first gave the file its whole size."""
    size = path.stat().st_size
    os.truncate(path, rng.randrange(size // 2))
    os.truncate(path, size)
