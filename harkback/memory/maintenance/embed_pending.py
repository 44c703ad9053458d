"""Embed what others left pending: beside a server's requests, or for a while after a hook."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from harkback.core.state import Core
from harkback.errors import HarkbackError
from harkback.memory.store import Store, core_of
from harkback.models.lazy import StillLoadingError
from harkback.storage.database import LockHeldError
from harkback.storage.tables.vectors import count_pending

LOOK_SECONDS = 1.0
# After each failure the pause doubles, so that a text that cannot be embedded costs little.
_LONGEST_PAUSE_SECONDS = 600.0
# On PostgreSQL a lock holds one of the process's few connections, and a server has many spaces.
_SPACES_AT_ONCE = threading.Semaphore(2)

_log = logging.getLogger("harkback")


class _StoppedError(Exception):
    pass


@contextmanager
def catching_up(store: Store) -> Iterator[None]:
    """Embed the space's pending vectors in the background, whichever process left them.

    From here on, the Store's calls treat a model that is slow to load as missing, and say so.
    Leaving the block waits for the batch in hand.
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
        core_of(store).embedding.warm_up()
    except StillLoadingError:
        return True
    return False


def catch_up(core: Core, should_stop: Callable[[], bool]) -> bool:
    """Embed the space's pending vectors, unless another process is at it, as each editor has one.

    It asks `should_stop` after each batch. False if the model rejected every text.
    """

    def between_batches(done: int, total: int) -> None:
        if done < total and should_stop():
            raise _StoppedError

    with core.reading() as (tx, space):
        if core.database.read_only or not count_pending(tx, space):
            return True
    # By its key, since a lock's file outlives the erasure of a space, and must not name it.
    lock = core.database.locked(f"embedding-{space.key}", wait=False)
    with suppress(LockHeldError, _StoppedError), lock:
        return core.embedding.embed_pending([core.space], between_batches)
    return True


def _run(core: Core, stop: threading.Event) -> None:
    pause, last_error = 0.0, ""
    while not stop.wait(pause):
        try:
            core.embedding.warm_up()
            went_well = _catch_up_if_free(core, stop)
        except StillLoadingError:
            went_well = True
        except (HarkbackError, OSError) as error:
            went_well = False
            if str(error) != last_error:
                last_error = str(error)
                _log.warning("New records are found by keyword only. %s", error)
        longer = min(2 * max(pause, LOOK_SECONDS), _LONGEST_PAUSE_SECONDS)
        pause = LOOK_SECONDS if went_well else longer


def _catch_up_if_free(core: Core, stop: threading.Event) -> bool:
    if not _SPACES_AT_ONCE.acquire(blocking=False):
        return True
    try:
        return catch_up(core, stop.is_set)
    finally:
        _SPACES_AT_ONCE.release()
