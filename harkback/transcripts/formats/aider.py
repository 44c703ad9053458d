"""Read Aider's history: Markdown that holds all of a project's chats, and is only appended to.

A prompt's lines start with `#### `, and a notice's with `> `. A reply's may too, but Aider ends its
own with two spaces. If an editor has trimmed those, only code fences tell the two apart.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from harkback.memory.transfer.conversations import Part, Turn, digest
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, tags, turns
from harkback.transcripts.formats.fields import label

SOURCE = "aider"
FILE = ".aider.chat.history.md"
_START = re.compile(r"# aider chat started at (.{1,100}?)\s*")
_NOT_A_PROMPT = re.compile(r"!|<blank>\Z")
# Aider writes the words of `/ask`, `/code` and the like again, as a prompt of their own.
_COMMAND = re.compile(r"/[\w:-]+(?:\s|\Z)")
_EDIT = re.compile(r"^> Applied edit to (.*\S)", re.MULTILINE)
_MODEL = re.compile(r"^> (?:Main m|M)odel: (\S+)", re.MULTILINE)

_Line = tuple[int, str]


def recognises(head: str) -> bool:
    return _START.fullmatch(re.split(r"[\r\n]", head.lstrip(), maxsplit=1)[0]) is not None


def read(document: Document) -> Iterator[Part]:
    chat: list[_Line] = []
    is_fenced = False
    for number, line in enumerate(document.lines(), 1):
        # A reply that was cut off may leave its fence open, so Aider's own lines close it.
        is_fenced = is_fenced ^ line.startswith("```") and not _is_marked(line)
        if _START.fullmatch(line.lstrip("\ufeff")) and not is_fenced:
            yield from _chat(document, chat)
            chat = []
        chat.append((number, line.lstrip("\ufeff")))
    yield from _chat(document, chat)


def _chat(document: Document, lines: list[_Line]) -> Iterator[Part]:
    if not (lines and (start := _START.fullmatch(lines[0][1]))):
        return
    made, model = list[Turn](), None
    for kind, run in groupby(_classified(lines[1:]), lambda line: line[0]):
        _, numbers, texts = zip(*run, strict=True)
        base, text = Turn(id="", line=numbers[0]), "\n".join(texts).strip()
        if kind == "user":
            made += turns.message(base, "user", "" if _NOT_A_PROMPT.match(text) else text)
        elif kind == "assistant" and made:
            made += turns.message(base, kind, tags.without(text, r"thinking-content-\w+"))
        elif kind == "notice":
            calls = [turns.call("edit", "edit", {"path": path}) for path in _EDIT.findall(text)]
            made += turns.message(base, "assistant", "", calls)
            model = label(next(iter(_MODEL.findall(text)), None)) or model
    if not (made := turns.without_commands(made, _COMMAND)):
        return
    for number, turn in enumerate(made):
        turn.part = str(number)
    # A script may give two projects one prompt in the same second. The folder would tell them
    # apart too, but moving a project would then bring back its erased turns.
    time, opening = re.sub(r"[^0-9]", "", start[1]), [turn.text for turn in made[:2]]
    id = f"{time}-{digest(*opening, length=8)}"
    path = document.source.path
    folder = str(path.parent) if path and path.name == FILE else None
    chat = chats.conversation(document, SOURCE, id, folder)
    chat.opening_id = f"{time}-{digest(opening[0], length=8)}"
    chat.model, chat.began = model, document.time(_with_zone(start[1]), lines[0][0])
    yield from chats.parts(chat, made)


def _classified(lines: list[_Line]) -> Iterator[tuple[str, int, str]]:
    has_marks = any(_is_marked(line) for _, line in lines)
    kind, is_fenced, is_open = "notice", False, False
    for number, line in lines:
        is_own = _is_marked(line) if has_marks else not is_fenced
        if is_open or (line.startswith("> ") and (is_own or (has_marks and kind != "assistant"))):
            # Only the last line of a long notice has the spaces.
            kind, is_open = "notice", has_marks and not line.endswith("  ")
        elif is_own and f"{line} ".startswith("#### "):
            kind, line = "user", line[5:].rstrip()
        else:
            kind = "assistant"
        is_fenced = kind == "assistant" and is_fenced ^ line.startswith("```")
        yield kind, number, line


def _is_marked(line: str) -> bool:
    return line.startswith(("#### ", "> ")) and line.endswith("  ")


def _with_zone(local: str) -> str:
    """Aider writes the local time. Anything else is left for the reader of times to judge."""
    try:
        return datetime.fromisoformat(local).astimezone().isoformat()
    except (ValueError, OverflowError, OSError):
        return local
