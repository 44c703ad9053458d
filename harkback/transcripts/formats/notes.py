"""Read a Markdown file as one memory of type note, in a session named after its folder."""

import re

from harkback.core import validation
from harkback.errors import InvalidInputError, shown
from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio import well_formed
from harkback.transcripts.document import Document
from harkback.transcripts.formats.fields import label
from harkback.transcripts.private import without_private
from harkback.transcripts.projects import is_in_repository, readable_id

SUFFIXES = (".md", ".markdown", ".mdx")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"\s*#{1,6}[ \t]+(\S.*)")
_PLACEHOLDER = re.compile(r"\A\D*+\Z|<[%?]|\{[{%]|\$[{(]")
_ANY_HEADING = re.compile(r"^#{1,6} \S", re.MULTILINE)


def looks_like_markdown(head: str) -> bool:
    return head.lstrip().startswith("---") or _ANY_HEADING.search(head) is not None


def read(document: Document) -> Part:
    text, source = _whole_text(document), document.source
    # A private part may span several fields, which would each have lost their tags.
    public = without_private(text, marker="<private></private>")
    front = _FRONT_MATTER.match(public)
    fields = _fields(document, front) if front else {}
    heading = _HEADING.match(public, front.end() if front else 0)
    title = label(", ".join(fields.get("title", ()))) or (heading and heading[1].rstrip("# \t"))
    modified = validation.stored_time(source.modified, "time")
    at = _time(document, fields.get("date", [])[:1] + fields.get("created", [])[:1])
    tags = [label(without_private(tag, marker="").strip("# ")) for tag in fields.get("tags", ())]
    conversation = Conversation(source="notes", id="input", file=document.name)
    id = digest(text)
    if source.path:
        path = source.path.resolve()
        id, title = digest(str(path)), title or well_formed(path.stem)
        conversation.id = readable_id(well_formed(path.parent.name), str(path.parent))
        conversation.updated = modified
        if is_in_repository(path.parent):
            conversation.prefix = document.prefix_of(str(path.parent))
    kept_tags = tuple(filter(None, dict.fromkeys(tags)))[: validation.MAX_LIST_LENGTH]
    at = modified if at is None else at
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


def _fields(document: Document, front: re.Match[str]) -> dict[str, list[str]]:
    from harkback.transcripts.formats import front_matter  # A hook has no use for PyYAML.

    first = front.string.count("\n", 0, front.start(1)) + 1
    return front_matter.fields(front[1], lambda line, remark: document.skip(first + line, remark))


def _time(document: Document, dates: list[str]) -> int | None:
    for date in filter(str.strip, dates):
        if _PLACEHOLDER.search(date):  # A template is no mistake.
            document.skip(None, f"The date {shown(date)} names no day, so it is not used.")
        elif (at := document.time(date, None, "It is not used as the note's date.")) is not None:
            return at
    return None
