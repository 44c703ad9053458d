"""Find the exchanges that touched a file. One runs from a user's message up to the user's next."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.core.touched.calls import files_of
from harkback.core.touched.matching import Projects
from harkback.core.touched.paths import name_of
from harkback.indexes.text.patterns import lazy_re
from harkback.storage import Scope, Space, Transaction
from harkback.storage.tables import exchanges
from harkback.storage.tables.exchanges import Outline, Role
from harkback.storage.tables.ranking import Column

# Whatever escapes or encodes a name leaves these characters as they are.
_UNESCAPED = lazy_re(r"[A-Za-z0-9._-]+")
_GO_AHEAD = lazy_re(
    r"(?:\W*+(?:y|yes|yeah|yep|ok|okay|sure|fine|great|good|perfect|agreed|approved|lgtm|please"
    r"|thanks|and|then|now|let.?s|(?:sounds|looks) good|go(?: ahead| on| for it)?|proceed|continue"
    r"|(?:do|apply|implement|make|fix) (?:it|so|that|this|both|them|the (?:plan|changes?)))\b)+\W*",
    re.IGNORECASE,
)
_LONGEST_GO_AHEAD = 60


class Exchanges(NamedTuple):
    """Some exchanges, numbered from 0."""

    versions: Column
    """Their messages, in ascending order."""
    numbers: Column
    """The exchange of each of those."""
    ends: Column
    """For each exchange, the versions of its prompt and its last reply. 0 stands for none."""

    def numbers_of(self, versions: Column) -> Column:
        """Return the exchange of each message. All must be among these."""
        return self.numbers[self.versions.searchsorted(versions)]


def find_exchanges(tx: Transaction, space: Space, scope: Scope, files: Sequence[str]) -> Exchanges:
    """Return the exchanges in which a visible call read or changed one of the files."""
    calls = dict(_calls_touching(tx, space, scope, files))
    outline = exchanges.read_outline(tx, space, set(calls.values()), scope.as_of)
    starts, is_call = _starts(tx, outline), np.isin(outline.version, list(calls))
    numbers = np.cumsum(starts & ~_go_aheads(tx, outline, starts, is_call))
    touching = np.unique(numbers[is_call])
    kept = np.isin(numbers, touching) & (outline.role != Role.OTHER)
    versions, roles = outline.version[kept], outline.role[kept]
    numbers = touching.searchsorted(numbers[kept])
    ends = np.zeros((len(touching), 2), np.int64)
    (prompts,), (replies,) = (roles == Role.USER).nonzero(), (roles == Role.ASSISTANT).nonzero()
    firsts = prompts[np.diff(numbers[prompts], prepend=-1) != 0]
    lasts = replies[np.diff(numbers[replies], append=-1) != 0]
    ends[numbers[firsts], 0], ends[numbers[lasts], 1] = versions[firsts], versions[lasts]
    order = versions.argsort()
    return Exchanges(versions[order], numbers[order], ends)


def _calls_touching(
    tx: Transaction, space: Space, scope: Scope, files: Sequence[str]
) -> Iterator[tuple[int, int]]:
    """Yield the version and the session of each message with such a call."""
    projects = Projects(scope, exchanges.session_projects(tx, space, scope))
    project_of = cache(projects.of)
    is_wanted = cache(lambda path, project: projects.is_one_of(path, files, project))
    names = {tuple(_UNESCAPED.findall(name_of(file))) for file in files}
    for version, session, calls in exchanges.calls_holding(tx, space, scope, names):
        project = project_of(session)
        paths = (path for call in calls for path in files_of(call, project.folder))
        if any(is_wanted(path, project) for path in paths):
            yield version, session


def _go_aheads(
    tx: Transaction, outline: Outline, starts: NDArray[np.bool_], is_call: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark the calls' prompts that only say "yes, do it". Their reasons are in the plan before."""
    numbers = np.cumsum(starts)
    follows = np.diff(outline.session, prepend=-1) == 0
    is_prompt = follows & (outline.role == Role.USER) & np.isin(numbers, numbers[is_call])
    texts = exchanges.short_texts(tx, outline.version[is_prompt], _LONGEST_GO_AHEAD)
    return np.isin(
        outline.version, [version for version, text in texts if _GO_AHEAD.fullmatch(text)]
    )


def _starts(tx: Transaction, outline: Outline) -> NDArray[np.bool_]:
    """Mark the first message of each exchange."""
    starts: NDArray[np.bool_] = np.diff(outline.session, prepend=-1) != 0
    starts |= outline.role == Role.USER
    # An erased prompt leaves only a gap, after the reply that ended the exchange before it.
    (gaps,) = (outline.follows_gap & ~starts & (outline.role != Role.TOOL)).nonzero()
    gaps = gaps[outline.role[gaps - 1] == Role.ASSISTANT]
    if len(gaps):
        before = outline.version[gaps - 1]
        starts[gaps[~np.isin(before, exchanges.with_calls(tx, before))]] = True
    return starts
