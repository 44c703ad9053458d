"""A session's scratchpad."""

from dataclasses import dataclass

from harkback import Receipt, Record
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.operations import Call, Group
from harkback.interfaces.http.routes.search import Recalled
from harkback.memory.kinds.files import FilesView

files = Group("files")


class AtPath(args.InSession):
    path: str


class WriteFile(AtPath, args.Tagged):
    text: str


class EditFile(AtPath, args.Deferrable):
    old: str
    """It must occur exactly once."""
    new: str


class GetFile(AtPath, args.Past):
    pass


class ListFiles(args.SessionPaged):
    folder: str | None = None


class GrepFiles(args.InSession, args.Past):
    query: args.Query
    k: args.HitCount = 10
    mode: args.Mode = "hybrid"
    rerank: bool = False


class ForgetFiles(args.InSession, args.DryRun):
    path: str | None = None
    """A file or a folder. By default, every file of the session."""


@dataclass
class Written:
    """`change` counts the whole space's writes, so it is null for a token with a prefix."""

    change: int | None


@dataclass
class PathPage:
    paths: list[str]
    next_offset: int | None


@files.operation("write")
def write(call: Call, arguments: WriteFile) -> Written:
    """Create or replace a file."""
    return _written(call, call.session(arguments).files.write(**arguments.given("session")))


@files.operation("write")
def edit(call: Call, arguments: EditFile) -> Written:
    """Replace one piece of a file's text."""
    return _written(call, call.session(arguments).files.edit(**arguments.given("session")))


@files.operation("read")
def get(call: Call, arguments: GetFile) -> Record:
    """A file. Its `text` is exactly what was written."""
    return _view(call, arguments).get(arguments.path)


@files.operation("read")
def ls(call: Call, arguments: ListFiles) -> PathPage:
    """A page of the paths, sorted."""
    return PathPage(*arguments.cut(_view(call, arguments).ls(arguments.folder)))


@files.operation("read")
def grep(call: Call, arguments: GrepFiles) -> Recalled:
    """Recall among a session's files. A hit's `key` is its path."""
    hits = _view(call, arguments).grep(**arguments.given("session", "as_of"))
    return Recalled(hits, hits.notes)


@files.operation("write")
def forget(call: Call, arguments: ForgetFiles) -> Receipt:
    """Hide a file, a folder or every file. `/v1/restore` undoes it."""
    return call.session(arguments).files.forget(**arguments.given("session"))


def _view(call: Call, arguments: GetFile | ListFiles | GrepFiles) -> FilesView:
    scratchpad = call.session(arguments).files
    return scratchpad if arguments.as_of is None else scratchpad.as_of(arguments.as_of)


def _written(call: Call, change: int) -> Written:
    return Written(change if call.access.prefix is None else None)
