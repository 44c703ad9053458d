"""The tools of a local server, for the project that its client is working in.

A desktop app starts one server for all projects, in `/` or in a folder of its own, so the working
directory does not always tell. A wrong guess would mix projects' memories.
"""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
from mcp import MCPError, types

from harkback import Store, project_prefix
from harkback.errors import InvalidInputError
from harkback.interfaces.mcp.server import CODEX_SANDBOX, Context
from harkback.interfaces.tools.definitions import Tool
from harkback.interfaces.tools.memory_tools import MemoryTools
from harkback.memory.hooks import may_write, within_reach
from harkback.textio.json_values import obj
from harkback.transcripts.exclusions import Exclusions
from harkback.transcripts.private import without_private_values
from harkback.transcripts.projects import is_in_repository, reached_prefixes

# Stands for the project until a call names it. Nothing is ever written there.
_UNKNOWN = "projects/current"
_NO_PROJECT = (
    "The client has not said which project this is, so nothing was done. Tell the user to run "
    "`harkback connect` in the project's folder, without --user."
)
_SECONDS_FOR_ROOTS = 5


@dataclass(frozen=True, kw_only=True)
class ProjectTools:
    store: Store
    prefixes: Sequence[str]
    adds_project: bool
    read_only: bool
    max_tokens: int

    def listed(self) -> MemoryTools:
        """Return the tools as they are before a call says more."""
        return self._in(_starting_folder())

    async def for_call(
        self, context: Context, request: types.CallToolRequestParams
    ) -> MemoryTools | types.InputRequiredResult:
        folder = _named_by_codex(context) or _starting_folder()
        capabilities = context.session.client_capabilities
        if self.adds_project and not folder and capabilities and capabilities.roots is not None:
            if not context.session.can_send_request and request.input_responses is None:
                return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
            folder = _only_project(await _roots(context, request))
        return self._in(folder)

    def _in(self, folder: Path | None) -> MemoryTools:
        store, prefixes, session = self.store, list(self.prefixes), None
        if self.adds_project and folder:
            prefixes = list(dict.fromkeys(reached_prefixes(folder) + prefixes))
        elif self.adds_project:
            prefixes.insert(0, _UNKNOWN)
        elif not prefixes and folder and is_in_repository(folder):
            session = within_reach(store, project_prefix(folder))
        exclusions = Exclusions.saved()
        is_excluded = exclusions.covers(str(folder or "")) or any(
            exclusions.covers(None, prefix) for prefix in prefixes[:1]
        )
        kind = _WithoutProject if self.adds_project and not folder else _LocalTools
        return kind(
            store,
            prefix=[within_reach(store, prefix) for prefix in prefixes] or None,
            session=session,
            read_only=self.read_only or is_excluded or not may_write(store),
            max_tokens=self.max_tokens,
        )


class _LocalTools(MemoryTools):
    def _run(self, name: str, arguments: object) -> str:
        return super()._run(name, without_private_values(arguments))


class _WithoutProject(_LocalTools):
    """Tools that reach only the other prefixes, and write only where a call says."""

    @property
    def instructions(self) -> str:
        return self._reworded(super().instructions)

    def _with_session_advice(self, tool: Tool) -> Tool:
        tool = super()._with_session_advice(tool)
        if (schema := tool.optional.get("session")) is None:
            return tool
        schema = {**schema, "description": self._reworded(schema["description"])}
        return replace(tool, optional={**tool.optional, "session": schema})

    def _reworded(self, text: str) -> str:
        return text.replace(f'the session "{self._binding.default_session}"', "the current project")

    def _run(self, name: str, arguments: object) -> str:
        session = str(obj(arguments).get("session") or _UNKNOWN)
        if name.startswith("scratchpad") or (name == "remember" and _UNKNOWN in session):
            raise InvalidInputError(_NO_PROJECT)
        result = super()._run(name, arguments)
        if name not in ("recall", "profile", "list_memories", "list_sessions"):
            return result
        return f"The client has not said which project this is, so none was searched.\n{result}"


def _starting_folder() -> Path | None:
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return Path(named).absolute()
    folder = Path.cwd()
    names = ("SystemRoot", "ProgramFiles") if sys.platform == "win32" else ()
    is_systems = any(folder.is_relative_to(os.environ[n]) for n in names if n in os.environ)
    return None if is_systems or folder in (folder.parent, Path.home().resolve()) else folder


def _named_by_codex(context: Context) -> Path | None:
    meta = obj(context.meta)
    if isinstance(folder := obj(meta.get(CODEX_SANDBOX)).get("sandboxCwd"), str):
        return _only_project([folder])
    return _only_project(obj(obj(meta.get("x-codex-turn-metadata")).get("workspaces")))


async def _roots(context: Context, request: types.CallToolRequestParams) -> list[str]:
    """Return the client's roots, or none if it fails to give them. The call then says so."""
    answer = (request.input_responses or {}).get("roots")
    if answer is None and context.session.can_send_request:
        with anyio.move_on_after(_SECONDS_FOR_ROOTS), suppress(MCPError):
            asked = types.ListRootsRequest()
            answer = await context.session.send_request(asked, types.ListRootsResult)
    return [str(root.uri) for root in getattr(answer, "roots", ())]


def _only_project(places: Iterable[str]) -> Path | None:
    """Return the folder that these paths or file: URLs name, if they are of one project."""
    paths = (url2pathname(urlsplit(p).path) if p.startswith("file:") else p for p in places)
    folders = [folder for folder in map(Path, paths) if folder.is_absolute()]
    is_one = len(set(map(project_prefix, folders))) == 1
    return folders[0] if is_one and folders[0] != folders[0].parent else None
