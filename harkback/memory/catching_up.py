"""For a server: load the model and embed what is pending, without holding up any request."""

import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from harkback.errors import HarkbackError
from harkback.memory.store import Store, core_of
from harkback.models.lazy import StillLoadingError
from harkback.storage.vectors import count_pending

LOOK_SECONDS = 1.0
# After each failure the pause doubles, so that a text that cannot be embedded costs little.
_LONGEST_PAUSE_SECONDS = 600.0

_log = logging.getLogger("harkback")


class _StoppedError(Exception):
    pass


@contextmanager
def catching_up(store: Store) -> Iterator[None]:
    """Embed the space's pending vectors in the background, whichever process left them.

    From here on, the Store's calls treat a model that is slow to load as missing, and say so.
    Leaving the block waits for the batch in hand.
    """
    core_of(store).embedding.load_in_background()
    stop = threading.Event()
    thread = threading.Thread(target=_run, args=(store, stop), name="harkback-embed", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _run(store: Store, stop: threading.Event) -> None:
    pause, last_error = 0.0, ""
    while not stop.wait(pause):
        try:
            went_well = _embed_pending(store, stop)
        except (StillLoadingError, _StoppedError):
            went_well = True
        except HarkbackError as error:
            went_well = False
            if str(error) != last_error:
                _log.warning("New records are found by keyword only. %s", last_error := str(error))
        longer = min(2 * max(pause, LOOK_SECONDS), _LONGEST_PAUSE_SECONDS)
        pause = LOOK_SECONDS if went_well else longer


def _embed_pending(store: Store, stop: threading.Event) -> bool:
    """False if the model rejected every text that it was given."""
    core = core_of(store)

    def between_batches(done: int, total: int) -> None:
        if stop.is_set():
            raise _StoppedError

    core.embedding.warm_up()
    with core.reading() as (tx, space):
        if core.database.read_only or not count_pending(tx, space):
            return True
    with _turn(store) as ours:
        return not ours or core.embedding.embed_pending([core.space], between_batches)


@contextmanager
def _turn(store: Store) -> Iterator[bool]:
    """Each open editor runs a server, and all would embed the same batch at once."""
    from filelock import FileLock, Timeout
    from platformdirs import user_cache_path

    name = hashlib.sha256(ascii((str(store.location), store.space)).encode()).hexdigest()[:16]
    folder, ours = user_cache_path("harkback", appauthor=False) / "locks", True
    with ExitStack() as held:
        with suppress(OSError):  # With nowhere to keep a lock, work is at worst done twice.
            try:
                held.enter_context(FileLock(folder / name, blocking=False))
            except Timeout:
                ours = False
        yield ours
