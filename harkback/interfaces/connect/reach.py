"""Tell which imported sessions no connected agent can see, and how to change that."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from harkback.core.location import within
from harkback.core.validation import covers
from harkback.errors import InvalidInputError
from harkback.interfaces.connect import stores
from harkback.interfaces.connect.connections import Connection
from harkback.interfaces.connect.launch import shell_line

_PROJECTS = "projects"


@dataclass(frozen=True, kw_only=True)
class Import:
    location: Path | str
    space: str
    options: Sequence[str]
    """Those that a later command needs to find the same store."""
    owner: str | None
    """The prefix of a server's token, under which the agents' prefixes lie too."""
    prefix: str | None
    sessions: Sequence[str]
    dry_run: bool


def advice(done: Import) -> Iterator[str]:
    reached: list[str] = []
    for connection in Connection.known():
        try:
            reached += _prefixes(connection, done)
        except (InvalidInputError, OSError):
            yield f"The files of {connection.client.title} cannot be read. See `harkback doctor`."
    if personal := next((each for each in reached if covers(stores.PERSONAL, each)), None):
        reached = [within(done.owner, each) for each in reached]
        missed = (name for name in done.sessions if not any(covers(p, name) for p in reached))
        roots = Counter(_root(name, done) for name in missed)
        yield from (_remedy(*root, personal, done) for root in sorted(roots.items()))


def _prefixes(connection: Connection, done: Import) -> list[str]:
    """Return the prefixes that a connection reaches in this store."""
    if not (connection.exists() and (server := connection.server())):
        return []
    options = dict(pairs := list(pairwise(server.words)))
    store = options.get("--store"), options.get("--space", "default")
    if store != (stores.store_argument(done.location), done.space):
        return []
    given = [value for name, value in pairs if name == "--prefix"]
    return given + [_PROJECTS] * ("--project" in server.words)


def _root(session: str, done: Import) -> str:
    """Return the prefix of the session's source, such as `chatgpt`, without the token's."""
    name = session.removeprefix(f"{done.owner}/") if done.owner else session
    given = (done.prefix or "").strip("/").removeprefix(f"{done.owner}/")
    depth = given.count("/") + 1 if given and covers(given, name) else 0
    return "/".join(name.split("/")[: depth + 1])


def _remedy(root: str, count: int, personal: str, done: Import) -> str:
    old, new = (within(done.owner, name) for name in (root, f"{personal}/{root}"))
    problem = f"Sessions under {old} that are out of your connected agents' reach: {count:,}."
    if root == _PROJECTS:
        return f"{problem} Run `harkback connect` in the folder of each one's project."
    option = shell_line(["--prefix", new.rpartition("/")[0]])
    if done.dry_run:
        return f"{problem} To let them see these in every project, import with `{option}`."
    move = shell_line(["harkback", "sessions", "move", old, new, *done.options])
    return (
        f"{problem} To let them see these in every project, run `{move}`, "
        f"and give `{option}` to later imports."
    )
