"""The commands with which a client starts Harkback's server and its hooks."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harkback.core import validation
from harkback.core.location import is_server
from harkback.models.cache import models_folder

IS_WINDOWS = os.name == "nt"
_PLAIN_IN_POWERSHELL = re.compile(r"[A-Za-z][\w\\/:.~=-]*|--[a-z-]+|\d+", re.ASCII)
_POWERSHELL_QUOTE = re.compile("['\u2018-\u201b]")


@dataclass(frozen=True)
class Launch:
    program: Sequence[str]
    options: Sequence[str]
    environment: Mapping[str, str]
    """Variables that are written into the configuration, since a client may not have them."""
    secrets: Sequence[str]
    """Variables that are only named there, for the clients that otherwise withhold them."""
    finds_project: bool
    """Whether the server learns its project from the client, as hooks always do."""
    patience: int
    redact: bool

    @property
    def server(self) -> list[str]:
        flags = ["--project"] * self.finds_project + ["--redact"] * self.redact
        return [*self.program, "mcp", *flags, *self.options]

    def hook(self, agent: str, *more: str) -> list[str]:
        pinned = [word for pair in self.environment.items() for word in ("--env", "=".join(pair))]
        flags = ["--patience", str(self.patience)] * (self.patience > 1)
        flags += ["--no-redact"] * (not self.redact)
        return [*self.program, "hook", agent, *more, *pinned, *self.options, *flags]


def program() -> list[str]:
    """Return the command that starts Harkback, by absolute path, since a client's PATH differs."""
    script = Path(sysconfig.get_path("scripts"), "harkback.exe" if IS_WINDOWS else "harkback")
    # With -P, a project's own modules cannot stand in for those that Harkback imports.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "harkback"]


def pinned_environment() -> dict[str, str]:
    """Return the variables by which this process finds its models and its data folder."""
    pinned = {}
    if os.environ.get("HARKBACK_MODELS") or os.environ.get("XDG_CACHE_HOME"):
        pinned["HARKBACK_MODELS"] = str(validation.path(models_folder(), "HARKBACK_MODELS"))
    if data := os.environ.get("XDG_DATA_HOME"):
        pinned["XDG_DATA_HOME"] = data
    return pinned


def secret_variables(location: Path | str) -> list[str]:
    """Return the names of the variables that the server needs for this store and its embedder."""
    names = {"HARKBACK_EMBEDDER_API_KEY"}.intersection(os.environ)
    if isinstance(location, str) and not is_server(location):
        names |= {"PGPASSWORD", *(name for name in os.environ if name.startswith("PG"))}
    return sorted(names)


def shell_line(words: Sequence[str]) -> str:
    """Return the words as a line for the shell in which agents run hooks on this system."""
    return powershell_line(words) if IS_WINDOWS else shlex.join(words)


def powershell_line(words: Sequence[str]) -> str:
    """Quote only what needs it, so that an ordinary line also runs in cmd."""
    quoted = [
        word if _PLAIN_IN_POWERSHELL.fullmatch(word) else _powershell_string(word) for word in words
    ]
    return "& " * (quoted[0] != words[0]) + " ".join(quoted)


def _powershell_string(word: str) -> str:
    doubled = _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", word)
    return f"'{doubled}'"
