"""What the readers share that hold one whole chat in memory."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from harkback.core import validation
from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.formats import turns
from harkback.transcripts.formats.fields import digest_of, first_of, label, latest, string
from harkback.vscode.locations import local_path

_BLOCKS = (
    *("text", "tool_use", "tool_result", "thinking", "redacted_thinking", "reasoning"),
    *("thoughtSignature", "image", "imageUrl", "document", "file"),
)
# The tools through which Cline, Roo, Cursor and Antigravity call every MCP server.
_MCP_TOOLS = ("use_mcp_tool", "CallMcpTool", "call_mcp_tool")
# Cursor puts this before a server's name. Where a project's name ends is known only for ours.
_CURSORS_SCOPE = re.compile(r"\A(?:user-|project-\d+-.*-(?=harkback\Z))")


def conversation(document: Document, source: str, id: str, folder: object) -> Conversation:
    project = label(local_path(string(folder))) or label(document.project)
    prefix = project and document.prefix_of(project)
    return Conversation(source=source, id=id, file=document.name, project=project, prefix=prefix)


def delegated_by(parent_id: str, child: Conversation, agent: str | None = None) -> Conversation:
    """Mark a conversation as a sub-agent's, and return its parent."""
    child.parent = Conversation(
        source=child.source,
        id=parent_id,
        file=child.file,
        project=child.project,
        prefix=child.prefix,
    )
    child.name = f"agent-{agent or child.id}"
    return child.parent


def count_unknown(document: Document, line: int | None, content: object) -> None:
    """Remark on whatever in a message's content is neither read nor left out by design."""
    for block in content if isinstance(content, list) else [content]:
        kind = obj(block).get("type")
        if not (isinstance(block, str | None) or kind in _BLOCKS):
            document.unknown(line, kind)


def with_content_ids(scope: str, made: list[Turn], *, only_untimed: bool = False) -> list[Turn]:
    """Give ids to turns that have none. By position, an edit would take the old turn's id."""
    seen: Counter[str] = Counter()
    prompt = ""
    for turn in made:
        prompt = digest(turn.text.strip()) if turn.role == "user" else prompt
        mark = digest(
            prompt, string(turn.role), turn.text.strip(), digest_of(turn.details), length=8
        )
        seen[mark] += 1
        if turn.at is None or not only_untimed:
            turn.id, turn.part = f"{scope}/{mark}.{seen[mark]}", ""
    return made


def date_the_end(document: Document, chat: Conversation, made: list[Turn]) -> None:
    """If no turn has a time, give the last one that of the last change, to tell older copies by."""
    if made and all(turn.at is None for turn in made):
        made[-1].at = chat.updated or validation.stored_time(document.source.modified, "time")


def live_ids(document: Document, made: list[Turn], *, has_gaps: bool) -> set[str] | None:
    """Return a chat's `kept`. It `has_gaps` if its agent also removes turns to make room."""
    return {turn.id for turn in made} if document.is_whole and not has_gaps else None


def snapshot(
    document: Document, chat: Conversation, made: list[Turn], *, has_gaps: bool = False
) -> Iterator[Part]:
    """Yield a chat that its agent rewrites, so that what it lacks was rewound."""
    chat.kept = live_ids(document, made, has_gaps=has_gaps)
    return parts(chat, made)


def parts(chat: Conversation, made: list[Turn], status: str | None = None) -> Iterator[Part]:
    """Yield a chat's live turns. A sub-agent's first prompt becomes its parent's delegation."""
    chat.updated = latest([chat.began, chat.updated, *(turn.at for turn in made)])
    for turn in made:
        for call in turn.details.get("tool_calls", ()):
            call["name"] = _mcp_name(call) or call["name"]
    if chat.parent and made:
        first, last = made[0], made[-1]
        task, made = (first.text, made[1:]) if first.role == "user" else ("", made)
        base = Turn(id=chat.id, at=first.at or chat.began or chat.updated, line=first.line)
        delegation = turns.sub_agent(base, chat.name, task, last)
        delegation.details["status"] = status or delegation.details["status"]
        yield Part(chat.parent, [delegation])
        made = as_instructions(made)
    yield Part(chat, made)


def as_instructions(made: list[Turn]) -> list[Turn]:
    """The parent agent wrote a sub-agent's prompts, not a person."""
    return [replace(turn, role="system") if turn.role == "user" else turn for turn in made]


def _mcp_name(call: Json) -> str | None:
    """Return the name of the tool behind a call, as Claude Code would spell it."""
    if call["name"] not in _MCP_TOOLS:
        return None
    given = obj(call["arguments"])
    server = _CURSORS_SCOPE.sub("", string(first_of(given, "server_name", "server", "ServerName")))
    tool = string(first_of(given, "tool_name", "toolName", "ToolName"))
    return label(f"mcp__{server}__{tool}") if server and tool else None
