"""What a process is in the middle of, kept in a file so that it can be read after a kill."""

import functools
import mmap
import sys
from contextlib import contextmanager

from harkback.indexes.columns import shelves, writer
from harkback.indexes.indexer import Indexer
from harkback.memory.deleting import scrubbing
from harkback.storage import read_space
from tests.support.faults.columns import listed_files

WRITING = "writing a segment"
MERGING = "merging segments"
LISTING = "listing segments"
DELETING = "deleting segments"
MENDING = "building or mending columns for a recall"
SCRUBBING = "scrubbing the indexes"
# These pass too quickly for a count of statements to find. Each has at least this many steps.
BRIEF_PLACES = {WRITING: 50, MERGING: 1, LISTING: 1, DELETING: 2}
_PLACES = ("a call", WRITING, MERGING, LISTING, DELETING, MENDING, SCRUBBING)


def last_seen(path):
    """Return the places that a dead process was in, and clear them for the next."""
    depths = path.read_bytes() if path.exists() else b""
    path.unlink(missing_ok=True)
    return [place for place, depth in zip(_PLACES, depths, strict=False) if depth]


class Whereabouts:
    def __init__(self, path):
        with path.open("w+b") as file:
            file.truncate(len(_PLACES))
            self._depths = mmap.mmap(file.fileno(), 0)

    @contextmanager
    def within(self, place="a call"):
        self._depths[_PLACES.index(place)] += 1
        try:
            yield
        finally:
            self._depths[_PLACES.index(place)] -= 1

    def follow_the_columns(self, step):
        """Track the work on columns, and call `step` with the place at points inside each."""

        def track(owner, name, place, counts=lambda **_: True):
            @_around(owner, name)
            def _(call, *arguments, **options):
                if not counts(**options):
                    return call(*arguments, **options)
                with self.within(place):
                    result = call(*arguments, **options)
                    if place != DELETING:  # Which often has nothing to delete.
                        step(place)
                    return result

        def each_after_a_step(pieces):
            for piece in pieces:
                step(WRITING)
                yield piece

        @_around(shelves._Folder, "save")
        def _(save, shelf, space, row, pieces):
            save(shelf, space, row, each_after_a_step(pieces))

        # Only the writer's merges, and not those of a reader's tail.
        writer.Snapshot = type("Snapshot", (writer.Snapshot,), {})

        @_around(writer.Snapshot, "followed_by")
        def _(followed_by, *arguments):
            snapshot = followed_by(*arguments)
            return writer.Snapshot(snapshot.segments, snapshot.live)

        def before_a_deletion(event, arguments):
            if event == "os.remove" and self._depths[_PLACES.index(DELETING)]:
                step(DELETING)

        sys.addaudithook(before_a_deletion)
        track(shelves._Folder, "save", WRITING)
        track(writer.Snapshot, "merged", MERGING)
        track(writer, "write_segments", LISTING)
        track(shelves._Folder, "keep_only", DELETING)
        track(Indexer, "save_columns", MENDING, lambda mend=False, **_: mend)
        track(scrubbing, "purge_indexes", SCRUBBING)


def before_each_update(call):
    """Call back with the space's files and those listed, once a writer of columns has its lock."""

    @_around(writer.ColumnWriter, "update")
    def _(update, columns, *arguments, **options):
        columns.is_starting = True
        update(columns, *arguments, **options)

    @_around(writer.ColumnWriter, "_delete_unlisted")
    def _(delete, columns):
        if vars(columns).pop("is_starting", False):  # Later calls see the update's own files.
            database = columns._database
            with database.read() as tx:
                key = read_space(tx, columns._space).key
            files = [*(database.location / "columns").glob(f"{key}-*")]
            call(files, listed_files(database, columns._space))
        delete(columns)


def _around(owner, name):
    """Replace a function with the decorated one, whose first argument is the original."""

    def replace(wrapper):
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*arguments, **options):
            return wrapper(original, *arguments, **options)

        setattr(owner, name, replacement)

    return replace
