"""The settings by which an agent skips Harkback's hooks or server, mostly without a word."""

import hashlib
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harkback.interfaces.connect import changes
from harkback.interfaces.connect.connections import Connection
from harkback.interfaces.connect.hook_entries import Installed
from harkback.interfaces.connect.jsonc import Document
from harkback.interfaces.connect.server_entries import SERVER
from harkback.interfaces.doctor.findings import Finding, note, problem
from harkback.textio.json_values import Json, obj
from harkback.transcripts.projects import main_checkout

_CHECK = "approval"


def obstacles(connection: Connection, project: Path | None) -> list[Finding]:
    """Return what keeps the agent from using the connection, when it runs in `project`."""
    find = _OBSTACLES.get(connection.client.name)
    return list(find(connection, project)) if find else []


def _claude_code(connection: Connection, project: Path | None) -> Iterator[Finding]:
    files = [connection.client.home() / "settings.json"]
    files += [project / ".claude" / name for name in _PROJECT_SETTINGS if project]
    yield from _switched_off(files, "disableAllHooks", off=True)
    yield from _listed(files, "disabledMcpjsonServers")
    state = connection.client.paths(None).server
    places = obj(_read(state).get("projects"))
    place = next((place for place in places if Path(place) == project), "")
    for key in ("disabledMcpServers", "disabledMcpjsonServers"):
        yield from _listed([state], "projects", place, key)
    is_approved = any(
        one.get("enableAllProjectMcpServers")
        or SERVER in _strings(one.get("enabledMcpjsonServers"))
        for one in [*map(_read, files), obj(places.get(place))]
    )
    if connection.project and not is_approved:
        remedy = "Start Claude Code here, and approve the harkback server."
        yield note(_CHECK, "The tools await approval. The hooks need none.", remedy)


def _codex(connection: Connection, project: Path | None) -> Iterator[Finding]:
    own = connection.client.home() / "config.toml"
    files = [own, *([project / ".codex/config.toml"] if project else [])]
    yield from _switched_off(files, "features", "hooks")
    yield from _switched_off(files, "mcp_servers", SERVER, "enabled")
    settings = _read(own)
    trust = {
        place: obj(one).get("trust_level") for place, one in obj(settings.get("projects")).items()
    }
    if (top := connection.project) and (
        _nearest(trust, top) or _nearest(trust, main_checkout(top))
    ) != "trusted":
        yield _untrusted(connection, problem)
    states = obj(_at(settings, "hooks", "state"))
    waiting = [
        hook.event
        for hook in connection.hooks()
        for state in [obj(states.get(_codex_key(connection.paths.hooks, hook)))]
        if state.get("trusted_hash") != _codex_hash(hook) or state.get("enabled") is False
    ]
    if waiting:
        message = f"Codex skips hooks that await approval or are turned off: {', '.join(waiting)}."
        yield problem(_CHECK, message, "Start Codex, and approve them in /hooks.")


def _codex_event(hook: Installed) -> str:
    return re.sub("(?<=.)([A-Z])", r"_\1", hook.event).lower()


def _codex_key(file: Path, hook: Installed) -> str:
    _, _, group, _, handler = hook.place
    return f"{file}:{_codex_event(hook)}:{group}:{handler}"


def _codex_hash(hook: Installed) -> str:
    """Hash a hook as Codex does, whose approval lapses when the hook changes."""
    identity = {"event_name": _codex_event(hook), "hooks": [{"async": False, **hook.handler}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _gemini(connection: Connection, project: Path | None) -> Iterator[Finding]:
    home = connection.client.home()
    files = [home / "settings.json", *([project / ".gemini/settings.json"] if project else [])]
    yield from _switched_off(files, "hooksConfig", "enabled")
    yield from _listed(files, "hooksConfig", "disabled")
    yield from _listed(files, "mcp", "excluded")
    if project and _at(_read(files[0]), "security", "folderTrust", "enabled") is not False:
        trust = {
            str(Path(place).parent if level == "TRUST_PARENT" else place): level
            for place, level in _read(home / "trustedFolders.json").items()
        }
        if _nearest(trust, project) in (None, "DO_NOT_TRUST"):
            yield _untrusted(connection)


def _opencode(connection: Connection, _: Path | None) -> Iterator[Finding]:
    yield from _switched_off([connection.paths.server], "mcp", SERVER, "enabled")


def _copilot(connection: Connection, project: Path | None) -> Iterator[Finding]:
    files = [connection.client.home() / name for name in ("config.json", "settings.json")]
    trusted = [place for file in files for place in _strings(_read(file).get("trustedFolders"))]
    files += [project / ".github/copilot" / name for name in _PROJECT_SETTINGS if project]
    yield from _switched_off(files, "disableAllHooks", off=True)
    if connection.project and not _nearest(dict.fromkeys(trusted, True), connection.project):
        yield _untrusted(connection)


def _untrusted(connection: Connection, report: Callable[..., Finding] = note) -> Finding:
    """Most agents can also trust a folder for one run, with no record, so this is a note."""
    title = connection.client.title
    message = f"{title} has not been told to trust this folder, and skips Harkback until it is."
    return report(_CHECK, message, f"Start {title} here, and trust the folder.")


def _switched_off(files: list[Path], *keys: str, off: bool = False) -> Iterator[Finding]:
    """Report a switch that is off in the last of the files to set it."""
    set_in = [(file, value) for file in files if (value := _at(_read(file), *keys)) is not None]
    for file, value in set_in[-1:]:
        if value is off:
            yield problem(_CHECK, f"{'.'.join(keys)} is {json.dumps(off)} in {file}.", "Remove it.")


def _listed(files: list[Path], *keys: str) -> Iterator[Finding]:
    for file in files:
        if SERVER in _strings(_at(_read(file), *keys)):
            yield problem(_CHECK, f"{'.'.join(keys)} lists {SERVER} in {file}.", "Remove it there.")


def _nearest(by_folder: Json, project: Path) -> Any:
    """Return the value for the project, or else for the nearest folder above it."""
    values = {Path(folder): value for folder, value in by_folder.items()}
    return next((values[up] for up in (project, *project.parents) if up in values), None)


def _read(path: Path) -> Json:
    with changes.editing(path):
        text = changes.text_of(path).removeprefix("\ufeff")
        return tomllib.loads(text) if path.suffix == ".toml" else obj(Document(text).get((), dict))


def _at(settings: Json, *keys: str) -> Any:
    value = settings.get(keys[0])
    return _at(obj(value), *keys[1:]) if keys[1:] else value


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


_PROJECT_SETTINGS = ("settings.json", "settings.local.json")
_OBSTACLES: dict[str, Callable[[Connection, Path | None], Iterator[Finding]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "copilot": _copilot,
}
