"""The threads that do a request's blocking work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from harkback.interfaces.http.executor import CoreLimitedExecutor
from harkback.models.cores import usable_cores

_Result = TypeVar("_Result")

_TURN_SECONDS = 0.025
_MIN_THREADS = 8
# Each kind of job has its own share of the threads, so that writers waiting for the store's lock do
# not block other jobs.
_JOBS = ("read", "write", "erase")


class Workers:
    def __init__(self, *, store_is_remote: bool) -> None:
        self._store_is_remote = store_is_remote
        cores = usable_cores()
        share = max(cores, _MIN_THREADS)
        self._shares = {job: asyncio.Semaphore(share) for job in _JOBS}
        self._for_jobs = CoreLimitedExecutor(
            threads=share * len(_JOBS), turns=cores, turn_seconds=_TURN_SECONDS
        )
        self._for_lookups = ThreadPoolExecutor(share, "harkback-lookup")

    async def run(self, job: str, work: Callable[[], _Result]) -> _Result:
        async with self._shares[job]:
            return await asyncio.wrap_future(self._for_jobs.submit(work))

    async def look_up(self, work: Callable[[], _Result]) -> _Result:
        """Run a one-row read. With SQLite it runs inline, as it never waits for a writer."""
        if self._store_is_remote:
            return await asyncio.wrap_future(self._for_lookups.submit(work))
        return work()

    def close(self) -> None:
        """Wait for the running work, and stop the threads."""
        self._for_lookups.shutdown(cancel_futures=True)
        self._for_jobs.close()
