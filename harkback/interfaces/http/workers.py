"""The threads that do a request's blocking work."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")

_FEWEST_THREADS = 8
# Each has its own threads, so that writers who wait for the store's lock hold up nobody else.
_JOBS = ("identify", "read", "write", "erase")


class Workers:
    def __init__(self) -> None:
        count = max(os.cpu_count() or 1, _FEWEST_THREADS)
        self._pools = {job: ThreadPoolExecutor(count, f"harkback-{job}") for job in _JOBS}

    def run(self, job: str, work: Callable[[], _Result]) -> asyncio.Future[_Result]:
        return asyncio.wrap_future(self._pools[job].submit(work))

    def close(self) -> None:
        """Waits for the work in hand."""
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)
