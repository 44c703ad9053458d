"""Recap recent chats by quotation: what was asked, what came of it and what is unfinished."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harkback.core.validation import from_stored_time
from harkback.indexes.text.analysis import query_terms
from harkback.indexes.text.passages import HAS_TEXT, searched_text
from harkback.indexes.text.requests import is_chore, is_farewell
from harkback.retrieval.context import render
from harkback.retrieval.context.plans import open_items
from harkback.retrieval.context.unfinished import unfinished
from harkback.retrieval.query import wording
from harkback.retrieval.request import Request
from harkback.retrieval.snippets import snippet
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals, in_session
from harkback.storage.tables.records import first_record, page_of_records
from harkback.storage.tables.sessions import list_sessions

# Tool output and the text beside tool calls are left for an agent's explicit searches.
SPOKEN = Sql(
    "r.role = 'user' OR (r.role = 'assistant' AND r.details NOT LIKE ?)", ('%"tool_calls"%',)
)
_SESSIONS_LOOKED_AT = 100
_OPENING_MESSAGES, _CLOSING_MESSAGES = 5, 24
# With fewer terms, a message such as "Pushed." says nothing of the subject.
_TERMS_OF_A_TASK, _TERMS_OF_AN_OUTCOME = 2, 5
_READ_LENGTH = 6000

_ANOTHER_CHAT = frozenset(["last", "previous", "yesterday"])
_REPORTS_WORK = re.compile(
    r"\b(?:done|complete|finished|is in|(?:i|i['’]ve|i have) \w+ed)\b|^\W*\w+ed\b", re.IGNORECASE
)


class Part(NamedTuple):
    label: str
    record: RecordRow
    text: str


class Recap(NamedTuple):
    title: str | None
    ended: int
    parts: list[Part]

    def entries(self, length: int) -> list[render.Entry]:
        """Render it, with up to `length` characters of each part."""
        title = f" {render.name(self.title)}" if self.title else ""
        above = f"\nChat of {from_stored_time(self.ended).date().isoformat()}{title}\n"
        entries: list[render.Entry] = []
        for label, record, text in self.parts:
            shown = snippet(text, (0, 0), (), length)
            # What is unfinished may have been quoted already, with the outcome.
            if not any(shown in earlier for _, earlier in entries):
                entries.append((f"{above}[{record.id}] {label}:", shown))
                above = ""
        return entries


def resumes_the_last_chat(request: Request) -> bool:
    """In the middle of a chat, "where were we?" is about that chat, unless it names another."""
    if not any(map(wording.asks_to_continue, wording.sentences(request.query))):
        return False
    others = (text for text in request.recent if text != request.query)
    is_under_way = any(len(query_terms(text)) >= _TERMS_OF_AN_OUTCOME for text in others)
    return not is_under_way or not _ANOTHER_CHAT.isdisjoint(wording.words(request.query))


def recent_chats(
    tx: Transaction, space: Space, scope: Scope, visible: Sql, but: str | None = None
) -> Iterator[Recap]:
    """Yield the recaps of the scope's chats, latest first. `but` is a chat id to leave out."""
    chats = []
    for session, details in list_sessions(tx, space, scope, page=(_SESSIONS_LOOKED_AT, 0)):
        said = all_of(in_session(space, session.name, "message"), visible, HAS_TEXT)
        last = first_record(tx, all_of(said, SPOKEN), "r.position DESC")
        if last and not (but and details.chat_id == but):
            chats.append((last.at, details.title, said))
    # By when they took place, which after an import is not the order of writing.
    for ended, title, said in sorted(chats, key=lambda chat: -chat[0]):
        typed = all_of(said, equals("role", "user"))
        # Nobody types in a sub-agent's session.
        if opening := page_of_records(tx, typed, "r.position", _OPENING_MESSAGES, 0):
            spoken = all_of(said, SPOKEN)
            closing = page_of_records(tx, spoken, "r.position DESC", _CLOSING_MESSAGES, 0)[::-1]
            if parts := [*_parts(opening, closing), *_left_by_tools(tx, said, closing[-1])]:
                yield Recap(title, ended, parts)


def _parts(opening: Sequence[RecordRow], closing: Sequence[RecordRow]) -> Iterator[Part]:
    outcome = _outcome(closing)
    tasks = [each for each in closing if each.role == "user" and _sets_a_task(each.text)]
    answered = [each for each in tasks if outcome and each.position < outcome.position]
    first = next((each for each in opening if _sets_a_task(each.text)), None)
    if first:
        yield Part("Asked", first, first.text)
    if answered and answered[-1] != first:
        yield Part("Then asked", answered[-1], answered[-1].text)
    if outcome:
        yield Part("Outcome", outcome, outcome.text)
    yield from (Part("Unfinished", *each) for each in unfinished(closing))
    if tasks and tasks[-1] is closing[-1] and tasks[-1] != first:
        yield Part("Unanswered", tasks[-1], tasks[-1].text)


def _sets_a_task(text: str) -> bool:
    start = text[:_READ_LENGTH]
    is_empty = wording.is_pleasantry(start) or wording.asks_to_continue(start) or _is_aside(start)
    return not is_empty and len(query_terms(start)) >= _TERMS_OF_A_TASK


def _is_aside(text: str) -> bool:
    return is_farewell(text) or wording.is_thanks(text) or is_chore(text)


def _outcome(messages: Sequence[RecordRow]) -> RecordRow | None:
    """Return the last report of work, or else the last reply of substance.

    Replies to thanks, to a farewell and to "push it" come last.
    """
    merits, asked = [], None
    for message in messages:
        text = message.text[:_READ_LENGTH]
        if message.role == "user":
            asked = message
        elif not wording.is_pleasantry(text):
            is_aside = asked and _is_aside(asked.text[:_READ_LENGTH])
            follows_tools = asked and message.position > asked.position + 1
            is_full = len(query_terms(text)) >= _TERMS_OF_AN_OUTCOME
            is_work = bool(follows_tools or _REPORTS_WORK.search(text))
            merits.append(((not is_aside, is_full, is_work, message.position), message))
    return max(merits, key=lambda each: each[0])[1] if merits else None


def _left_by_tools(tx: Transaction, said: Sql, last_spoken: RecordRow) -> Iterator[Part]:
    since = all_of(
        said, equals("role", "assistant"), Sql("r.position > ?", (last_spoken.position,))
    )
    if last_spoken.role == "user" and (call := first_record(tx, since, "r.position DESC")):
        yield Part("Interrupted during", call, searched_text(call).strip())
    if plan := open_items(tx, said):
        yield Part("Left on its plan", plan[0], "\n".join(plan[1]))
