"""Context managers that clean up even if Ctrl-C lands on the first instruction of `__exit__`.

Python then skips the exit, and the generator is closed only once nothing refers to it. With
`contextlib`'s, the traceback does, and a prompt keeps the last traceback: a write would stay
open, and shut every other writer out. Here the `with` statement alone owns the generator.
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
        # A partial has no frame, so what it holds is in no traceback.
        leave = partial(contextmanager(lambda: borrowed)().__exit__)
        vars(leave)["owned"] = self.gen
        return leave


def interruptible(
    function: Callable[_Arguments, Iterator[_Value]],
) -> Callable[_Arguments, AbstractContextManager[_Value]]:
    """In place of `contextmanager`, for a `with` statement. An ExitStack cannot take one."""

    @wraps(function)
    def manager(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Any:
        return _OwnedByStatement(function(*args, **kwargs))

    return manager
