"""Embed pending vectors: in a server's background thread, or for a limited time after a hook."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import singledispatch

from harkback.core.state import Core
from harkback.errors import HarkbackError
from harkback.memory.store import Store, core_of
from harkback.models.lazy import StillLoadingError
from harkback.models.pauses import IN_THE_BACKGROUND, with_patience
from harkback.storage.database import LockHeldError
from harkback.storage.tables.vectors import count_pending

POLL_SECONDS = 1.0
# The backoff doubles after each failure, so that a text that cannot be embedded costs little.
_MAX_BACKOFF_SECONDS = 600.0
# On PostgreSQL a lock holds one of the process's few connections, and a server has many spaces.
_CONCURRENT_SPACES = threading.Semaphore(2)

_log = logging.getLogger("harkback")


class _StoppedError(Exception):
    pass


@singledispatch
@contextmanager
def embedding_in_background(store: Store) -> Iterator[None]:
    """Embed the space's pending vectors in a background thread, whichever process left them.

    From then on, the Store's calls do not wait long for the model to load: they go without it, and
    say so. Leaving the block waits for the current batch.
    """
    core, stop = core_of(store), threading.Event()
    core.embedding.load_in_background()
    thread = threading.Thread(target=_run, args=(core, stop), name="harkback-embed", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def is_model_loading(store: Store) -> bool:
    """Return whether the embedder is still loading. Raises ModelError if it failed to load."""
    try:
        core_of(store).embedding.current()
    except StillLoadingError:
        return True
    return False


def catch_up(core: Core, should_stop: Callable[[], bool]) -> bool:
    """Embed the space's pending vectors, unless another process is already doing so.

    `should_stop` is called after each batch. Returns False if the model rejected every text.
    """

    def between_batches(done: int, total: int) -> None:
        if done < total and should_stop():
            raise _StoppedError

    with core.reading() as (tx, space):
        if core.database.read_only or not count_pending(tx, space):
            return True
    # Name the lock by the space's key: the lock file outlives an erased space, so it must not hold
    # the space's name.
    lock = core.database.locked(f"embedding-{space.key}", wait=False)
    with suppress(LockHeldError, _StoppedError), lock, with_patience(IN_THE_BACKGROUND):
        return core.embedding.embed_pending([core.space], between_batches)
    return True


def _run(core: Core, stop: threading.Event) -> None:
    pause, last_error = 0.0, ""
    while not stop.wait(pause):
        try:
            core.embedding.current()
            succeeded = _catch_up_if_free(core, stop)
        except StillLoadingError:
            succeeded = True
        except (HarkbackError, OSError) as error:
            succeeded = False
            if str(error) != last_error:
                last_error = str(error)
                _log.warning("New records are found by keyword only. %s", error)
        backoff = min(2 * max(pause, POLL_SECONDS), _MAX_BACKOFF_SECONDS)
        pause = POLL_SECONDS if succeeded else backoff


def _catch_up_if_free(core: Core, stop: threading.Event) -> bool:
    if not _CONCURRENT_SPACES.acquire(blocking=False):
        return True
    try:
        return catch_up(core, stop.is_set)
    finally:
        _CONCURRENT_SPACES.release()
