"""Tell which sessions the connected agents cannot see, and how to change that."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from harkback import Store
from harkback.core.location import is_server, within
from harkback.core.validation import covers
from harkback.errors import InvalidInputError
from harkback.interfaces.connect import stores
from harkback.interfaces.connect.connections import Connection
from harkback.interfaces.connect.launch import shell_line
from harkback.transcripts.projects import reached_prefixes

_PROJECTS, _MEM0 = "projects", "mem0"
# Where an import puts what belongs to no project.
SOURCES = (
    *("aider", "antigravity", "chatgpt", "claude-ai", "claude-code", "cline", "codex", "continue"),
    *("copilot", "cursor", "gemini", "goose", _MEM0, "messages", "notes", "opencode", "roo"),
    "vscode",
)


@dataclass(frozen=True)
class Reach:
    """Advice on one space of one store."""

    store: Store
    address: str
    """The store as a configuration names it."""
    options: Sequence[str]
    """Those that a later command needs to find the same store."""

    def after_connect(self, prefixes: Sequence[str]) -> Iterator[str]:
        """Advise on what was imported before an agent got these prefixes."""
        for source in SOURCES:
            root = self._owned(source)
            # A session of the user's own may be called `notes`. Those of mem0 have no details.
            imported = None if source == _MEM0 else source
            if self.store.sessions.list(prefix=root, source=imported, limit=1):
                yield self._remedy(source, self._count(root), _personal(prefixes), is_stored=True)

    def after_import(
        self, prefix: str | None, read: Iterable[str], written: Iterable[str]
    ) -> Iterator[str]:
        """Advise on the prefixes of the chats that were read, and the sessions that were written.

        Neither is enough: a repeated import writes nothing, and a dry run stores nothing.
        """
        pinned, problems = self._pinned()
        yield from problems
        reached = [each for words in pinned.values() for each in _values(words, "--prefix")]
        reached += [_PROJECTS] * any("--project" in words for words in pinned.values())
        if not (personal := _personal(reached)):
            return
        reached = [*map(self._owned, reached)]

        def missed(names: Iterable[str]) -> Iterator[str]:
            return (n for n in map(self._owned, names) if not any(covers(p, n) for p in reached))

        stored = Counter[str]()
        for name in missed(read):
            stored[self._root(name, prefix)] += self._count(name)
        new = Counter(self._root(name, prefix) for name in missed(written))
        for root, count in sorted((stored | new).items()):
            yield self._remedy(root, count, personal, is_stored=stored[root] > 0)

    def after_move(self, name: str, to: str) -> Iterator[str]:
        """Name each connection whose prefix was moved, since it would go on saving there."""
        pinned, problems = self._pinned()
        yield from problems
        for connection, words in pinned.items():
            where = f"in {connection.project}" if connection.project else "for all projects"
            for given in _values(words, "--prefix"):
                if covers(name, old := self._owned(given)):
                    new = self._unowned(to + old.removeprefix(name))
                    remedy = self._reconnection(connection, words, given, new)
                    yield f"{connection.client.title} {where} still uses the prefix {old}. {remedy}"

    def _pinned(self) -> tuple[dict[Connection, list[str]], list[str]]:
        """Return the server's command of each connection to this store, and what was unreadable."""
        pinned, problems = {}, []
        for connection in Connection.known():
            try:
                server = connection.server() if connection.exists() else None
            except (InvalidInputError, OSError):
                title = connection.client.title
                problems.append(f"The files of {title} cannot be read. See `harkback doctor`.")
                continue
            options = dict(pairwise(words := list(server.words) if server else []))
            # A server's token decides the space, so a configuration need not name it.
            usual = self.store.space if is_server(self.address) else "default"
            place = options.get("--store"), options.get("--space", usual)
            if place == (self.address, self.store.space):
                pinned[connection] = words
        return pinned, problems

    def _reconnection(self, connection: Connection, words: list[str], old: str, new: str) -> str:
        """Return advice that gives a connection the new prefix, and keeps its other options."""
        folder, personal = connection.project, _personal(_values(words, "--prefix"))
        projects = reached_prefixes(folder) if folder else []
        if old == personal and _personal([new]):
            personal = new
        elif old == personal or new not in projects:
            return f"Running `harkback connect` again there would not give it {new}."
        line = ["harkback", "connect", connection.client.name]
        line += ["--project", str(folder)] if folder else ["--user"]
        line += [w for pair in pairwise(words) if pair[0] in ("--store", "--space") for w in pair]
        line += ["--personal", personal] * (personal not in ("", stores.PERSONAL))
        line += ["--no-redact"] * ("--redact" not in words)
        hooks = str([hook.command for hook in connection.hooks()])  # Lines, or lists of words.
        if patience := re.search(r"--patience\W+(\d+)", hooks):
            line += ["--patience", patience[1]]
        return f"Run `{shell_line(line)}`, and restart it."

    def _remedy(self, root: str, count: int, personal: str, *, is_stored: bool) -> str:
        old, new = self._owned(root), self._owned(f"{personal}/{root}")
        problem = f"Sessions under {old} that are out of your connected agents' reach: {count:,}."
        if root == _PROJECTS:
            return f"{problem} Run `harkback connect` in the folder of each one's project."
        option = shell_line(["--prefix", new.rpartition("/")[0]])
        if not is_stored:
            return f"{problem} To let them see these in every project, import with `{option}`."
        sessions = self.store.sessions
        is_used = any(sessions.list(prefix=new, deleted=each, limit=1) for each in (False, True))
        move = ["harkback", "sessions", "move", old, new, *["--merge"] * is_used, *self.options]
        users = "later imports" + " and to mem0's adapter" * (root.rpartition("/")[2] == _MEM0)
        return (
            f"{problem} To let them see these in every project, run `{shell_line(move)}`, "
            f"and give `{option}` to {users}."
        )

    def _root(self, session: str, prefix: str | None) -> str:
        """Return the prefix of the session's source, such as `chatgpt`, without the token's."""
        name, given = self._unowned(session), self._unowned((prefix or "").strip("/"))
        depth = given.count("/") + 1 if given and covers(given, name) else 0
        return "/".join(name.split("/")[: depth + 1])

    def _count(self, prefix: str) -> int:
        return self.store.sessions.count(prefix=prefix).sessions

    @property
    def _owner(self) -> str | None:
        """The prefix of a server's token, under which the agents' prefixes lie too."""
        return getattr(self.store, "prefix", None)

    def _owned(self, name: str) -> str:
        return within(self._owner, name)

    def _unowned(self, name: str) -> str:
        return name.removeprefix(f"{self._owner}/") if self._owner else name


def _values(words: Sequence[str], option: str) -> list[str]:
    return [value for name, value in pairwise(words) if name == option]


def _personal(prefixes: Iterable[str]) -> str:
    return next((each for each in prefixes if covers(stores.PERSONAL, each)), "")
