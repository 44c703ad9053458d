"""Context managers that clean up even if Ctrl-C lands on the first instruction of `__exit__`.

Python then skips the exit, and closes the generator only once nothing refers to it. With
`contextlib.contextmanager` the traceback refers to it, and an interactive prompt keeps the last
traceback, so a write transaction would stay open and block every other writer. Here, only the
`with` statement owns the generator.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


class _OwnedByStatement:
    def __init__(self, generator: Iterator[Any]) -> None:
        self.gen = generator

    def __enter__(self) -> Any:
        return next(self.gen)

    @property
    def __exit__(self) -> Callable[..., Any]:
        borrowed = weakref.proxy(self.gen)
        # A partial has no frame, so no traceback can keep the generator alive through it.
        leave = partial(contextmanager(lambda: borrowed)().__exit__)
        vars(leave)["owned"] = self.gen
        return leave


def interruptible(
    function: Callable[_Arguments, Iterator[_Value]],
) -> Callable[_Arguments, AbstractContextManager[_Value]]:
    """Use in place of `contextmanager`. The result works in a `with`, but not in an ExitStack."""

    @wraps(function)
    def manager(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Any:
        return _OwnedByStatement(function(*args, **kwargs))

    return manager
