"""Read a Markdown file as one memory of type note, in a session named after its folder."""

import re
from contextlib import suppress

from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio import well_formed
from harkback.transcripts.document import Document
from harkback.transcripts.formats.fields import label
from harkback.transcripts.projects import is_in_repository, readable_id
from harkback.transcripts.times import stored_time

SUFFIXES = (".md", ".markdown", ".mdx")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)", re.DOTALL)
_HEADING = re.compile(r"\s*#{1,6}[ \t]+(\S.*)")
_ANY_HEADING = re.compile(r"^#{1,6} \S", re.MULTILINE)


def looks_like_markdown(head: str) -> bool:
    return head.lstrip().startswith("---") or _ANY_HEADING.search(head) is not None


def read(document: Document) -> Part:
    text, source = _whole_text(document), document.source
    front = _FRONT_MATTER.match(text)
    matter = front[1] if front else ""
    heading = _HEADING.match(text, front.end() if front else 0)
    title = _field(matter, "title") or (heading and heading[1].rstrip("# \t"))
    modified = at = validation.stored_time(source.modified, "time")
    with suppress(ValueError):  # A bad date, such as a template's placeholder, stays in the text.
        at = stored_time(_field(matter, "date") or _field(matter, "created")) or at
    tags = [label(tag.strip("#'\" ")) for tag in re.split(r",|\n\s*- ", _field(matter, "tags"))]
    conversation = Conversation(source="notes", id="input", file=document.name)
    id = digest(text)
    if source.path:
        path = source.path.resolve()
        id, title = digest(str(path)), title or well_formed(path.stem)
        conversation.id = readable_id(well_formed(path.parent.name), str(path.parent))
        conversation.updated = modified
        if is_in_repository(path.parent):
            conversation.prefix = document.prefix_of(str(path.parent))
    kept_tags = tuple(filter(None, tags))[: validation.MAX_LIST_LENGTH]
    note = Turn(id=id, kind="memory", text=text, title=label(title), tags=kept_tags, at=at)
    return Part(conversation, [note])


def _whole_text(document: Document) -> str:
    text = ""
    for block in document.text():
        if len(text := text + block) > validation.MAX_TEXT_LENGTH:
            raise InvalidInputError(
                f"A note may have {validation.MAX_TEXT_LENGTH:,} characters. Split the file."
            )
    return re.sub(r"\r\n?", "\n", text).strip("\n")


def _field(front_matter: str, name: str) -> str:
    """Return a plain value or list. Other YAML is not parsed, but stays searchable as text."""
    found = re.search(rf"^{name}:(.*(?:\n[ \t]*- .*)*)", front_matter, re.MULTILINE)
    return found[1].strip(" \t[]'\"") if found else ""
