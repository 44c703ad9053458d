"""Regular expressions that compile at their first use.

A hook is a new process on every prompt, and uses few of the patterns that it imports.
"""

import re
from collections.abc import Callable
from typing import Any, cast

import regex


def lazy_re(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return cast("re.Pattern[str]", _LazyPattern(re.compile, pattern, flags))


def lazy_regex(pattern: str, flags: int = 0) -> regex.Pattern[str]:
    return cast("regex.Pattern[str]", _LazyPattern(regex.compile, pattern, flags))


class _LazyPattern:
    def __init__(self, compiler: Callable[[str, int], object], pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._compiler, self._flags = compiler, flags

    def __getattr__(self, name: str) -> Any:
        # Both libraries cache what they compile, and once it is set here, this is not called again.
        found = getattr(self._compiler(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found
