"""Child processes that start quickly, and fail loudly."""

import faulthandler
import logging
import multiprocessing
import os
import re
import traceback
from contextlib import contextmanager

from harkback import Store
from tests.support import WordEmbedder

TIMEOUT_SECONDS = 300
"""A timeout that only a hung process reaches."""


def open_store(folder, index, **options):
    return Store(folder, embedder=WordEmbedder(dimensions=32), index=index, **options)


class Child:
    """A function running in its own process, whose heavy imports are done already."""

    def __init__(self, function, *arguments, start_method="forkserver"):
        # A preloaded LanceDB reads this before Harkback can set it.
        os.environ.setdefault("LANCEDB_LOG", "error")
        context = multiprocessing.get_context(start_method)
        context.set_forkserver_preload(["tests.support.faults.preloaded"])
        self.outcome, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=_run, args=(sender, function, arguments))
        self.process.start()
        sender.close()

    def result(self):
        """Return the function's result. If it raised, fail with its traceback."""
        try:
            assert self.outcome.poll(TIMEOUT_SECONDS), "the child hangs"
            failure, value = self.outcome.recv()
        except EOFError:
            self.process.join()
            raise KilledError(self.process.exitcode) from None
        finally:
            self.kill()
        assert failure is None, failure
        return value

    def has_ended(self):
        return self.outcome.poll()

    def kill(self):
        self.process.kill()
        self.process.join()


class KilledError(Exception):
    """The child ended without a result. The argument is its exit code."""


def in_child(function, *arguments):
    return Child(function, *arguments).result()


@contextmanager
def supervised():
    """Yield a dictionary for children, and kill them all at the end of the block."""
    children = {}
    try:
        yield children
    finally:
        for child in children.values():
            child.kill()


class _Warnings(logging.Handler):
    """Hide the warnings that faults cause, but fail on any about waiting for a lock."""

    def emit(self, record):
        assert not re.search("is locked|has held", record.getMessage()), record.getMessage()


def _run(sender, function, arguments):
    faulthandler.enable(2)
    logging.getLogger("harkback").addHandler(_Warnings())
    try:
        sender.send((None, function(*arguments)))
    except BaseException:
        sender.send((traceback.format_exc(), None))
