"""Quote the words of a command that a person will copy into their shell."""

import re
import shlex
import sys

_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:-]+")


def quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Only double quotes work in both cmd and PowerShell, but PowerShell expands some things there.
    if re.search('[$`"]', word):
        return "'" + word.replace("'", "''") + "'"
    return f'"{word}"'
