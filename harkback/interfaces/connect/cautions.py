"""What a person should know about a connection that `connect` is about to make."""

from collections.abc import Iterator
from pathlib import Path

from harkback.interfaces.connect import changes, stores
from harkback.interfaces.connect.clients import CLIENTS
from harkback.interfaces.connect.connections import Connection
from harkback.interfaces.connect.jsonc import Document
from harkback.interfaces.connect.launch import Launch
from harkback.interfaces.connect.server_entries import SERVER
from harkback.transcripts.exclusions import Exclusions
from harkback.transcripts.projects import is_in_repository


def about_store(location: Path | str, folder: Path | None) -> Iterator[str]:
    if isinstance(location, str) and stores.store_argument(location) != location:
        yield "The URL is written without its password. Put that in ~/.pgpass."
    if folder and stores.is_inside(location, folder):
        yield (
            "The store is inside this project, so personal memories stay with it. "
            "For them to follow you, give every project the same --store."
        )
    if folder and is_in_repository(folder):
        yield "The configuration names paths on this machine, so do not commit it."
    if folder and Exclusions.saved().covers(str(folder)):
        yield "This project is excluded, so nothing is saved. See `harkback exclude`."


def about_client(connection: Connection, launch: Launch, chosen: list[Connection]) -> Iterator[str]:
    client, project = connection.client, None if connection.project else stores.chosen_project()
    has_other_scope = project != connection.project and (project or client.for_user)
    if has_other_scope and Connection(client, project).hooks():
        other = "this project" if project else "--user"
        yield f"{client.title} is also connected for {other}, so hooks run twice. Disconnect one."
    for sharer in connection.sharing():
        if sharer not in chosen and not sharer.hooks_agree_with(launch.server):
            yield (
                f"{sharer.client.title} takes its tools from the same file, so they change too, "
                "but its hooks do not. Connect it again, with these options."
            )
    yield from hidden_servers(connection)


def hidden_servers(connection: Connection) -> Iterator[str]:
    """Copilot CLI reads `.github/mcp.json` only if there is no `.mcp.json`."""
    if connection.client is not CLIENTS["claude-code"] or connection.project is None:
        return
    with changes.editing(path := connection.project / ".github/mcp.json"):
        theirs = Document(changes.text_of(path)).get(("mcpServers",), dict)
    if names := sorted(theirs.keys() - {SERVER}):
        yield (
            f"With .mcp.json, Copilot CLI no longer reads its servers in .github/mcp.json: "
            f"{', '.join(names)}. Move them to .mcp.json, or connect Claude Code with --user."
        )
