"""The threads that do a request's blocking work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from harkback.interfaces.http.executor import CoreLimitedExecutor
from harkback.models.cores import usable_cores

_Result = TypeVar("_Result")

_TURN_SECONDS = 0.025
_FEWEST_THREADS = 8
# Each has its own share, so that writers who wait for the store's lock hold up nobody else.
_JOBS = ("read", "write", "erase")


class Workers:
    def __init__(self, *, store_is_remote: bool) -> None:
        self._store_is_remote = store_is_remote
        cores = usable_cores()
        share = max(cores, _FEWEST_THREADS)
        self._shares = {job: asyncio.Semaphore(share) for job in _JOBS}
        self._for_jobs = CoreLimitedExecutor(
            threads=share * len(_JOBS), turns=cores, turn_seconds=_TURN_SECONDS
        )
        self._for_lookups = ThreadPoolExecutor(share, "harkback-lookup")

    async def run(self, job: str, work: Callable[[], _Result]) -> _Result:
        async with self._shares[job]:
            return await asyncio.wrap_future(self._for_jobs.submit(work))

    async def look_up(self, work: Callable[[], _Result]) -> _Result:
        """Read one row. In a folder that waits for no writer, and costs less than a thread does."""
        if self._store_is_remote:
            return await asyncio.wrap_future(self._for_lookups.submit(work))
        return work()

    def close(self) -> None:
        """Waits for the work in hand."""
        self._for_lookups.shutdown(cancel_futures=True)
        self._for_jobs.close()
