"""Recap recent chats by quotation: what was asked, what came of it and what is unfinished."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from harkback.core.validation import from_stored_time
from harkback.indexes.text.analysis import query_terms
from harkback.retrieval.context import render
from harkback.retrieval.query import wording
from harkback.retrieval.snippets import snippet
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals, in_session
from harkback.storage.selection import any_of
from harkback.storage.tables.records import first_record, page_of_records
from harkback.storage.tables.sessions import list_sessions
from harkback.textio import well_formed

# Tool output and the text beside tool calls are left for an agent's explicit searches.
SPOKEN = Sql(
    "r.role = 'user' OR (r.role = 'assistant' AND r.details NOT LIKE ?)", ('%"tool_calls"%',)
)
_SESSIONS_LOOKED_AT = 100
_OPENING_MESSAGES, _CLOSING_MESSAGES = 5, 24
# With fewer terms, a message such as "Pushed." says nothing of the subject.
_TERMS_OF_A_REQUEST, _TERMS_OF_AN_OUTCOME = 2, 5
_READ_LENGTH = 6000

_CHORE = re.compile(
    r"\W*(?:\w+\W+){0,3}?(?:commit|push|ship|merge|open a pr)(?:\W+\w+){0,5}\W*", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\d\.)\s+")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
_HOLD = re.compile(
    r"\b(?:do not|don['’]?t|must not|never|hold off)\b[^.]{0,80}\b(?:until|before|yet)\b", re.I
)
_OPEN = re.compile(
    r"\bstill (?:needs?|to|ha(?:s|ve) to|open|missing|fail|broken|left|pending|unfinished|not)"
    r"|\b(?:left|yet|remains?) to\b|\b(?:not|n['’]t)\b[^.]{0,60}\byet\b|\bnext (?:steps?|time|up)\b"
    r"|^\W*(?:remaining|next|to ?do|pending|outstanding|open|left|follow-ups?)\b[^.]{0,20}(?::|$)"
    r"|\b(?:what['’]?s|what is|that['’]?s) left\b|\b(?:steps?|work|items?|tasks?) remains?\b"
    r"|\b(?:is|are) (?:not (?:done|started|finished)|pending|outstanding|next)\b|\[ \]"
    r"|\b(?:unfinished|blocked (?:on|by)|waiting (?:on|for)|half[ -]done|tomorrow)\b",
    re.IGNORECASE,
)
_ALL_DONE = re.compile(
    r"\b(?:all|everything|both)\b[^.]{0,30}\b(?:done|complete|finished)"
    r"|\b(?:nothing|no \w+) (?:is |are )?(?:left|remains?|pending|outstanding)",
    re.IGNORECASE,
)
# The tools in which Claude Code and Codex keep a plan: each one's list, and an item's text.
_PLANS = {"TodoWrite": ("todos", "content"), "update_plan": ("plan", "step")}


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


def recent_chats(
    tx: Transaction, space: Space, scope: Scope, visible: Sql, but: str | None = None
) -> Iterator[Recap]:
    """Yield the recaps of the scope's chats, latest first. `but` is a chat id to leave out."""
    chats = []
    for session, details in list_sessions(tx, space, scope, page=(_SESSIONS_LOOKED_AT, 0)):
        said = all_of(in_session(space, session.name, "message"), visible)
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
            if parts := [*_parts(opening, closing), *_open_plan(tx, said)]:
                yield Recap(title, ended, parts)


def _parts(opening: Sequence[RecordRow], closing: Sequence[RecordRow]) -> Iterator[Part]:
    outcome = _outcome(closing)
    requests = [each for each in closing if each.role == "user" and _is_request(each.text)]
    answered = [each for each in requests if outcome and each.position < outcome.position]
    first = next((each for each in opening if _is_request(each.text)), None)
    if first:
        yield Part("Asked", first, first.text)
    if answered and answered[-1] != first:
        yield Part("Then asked", answered[-1], answered[-1].text)
    if outcome:
        yield Part("Outcome", outcome, outcome.text)
    yield from _unfinished(closing)
    if requests and requests[-1] is closing[-1] and requests[-1] != first:
        yield Part("Unanswered", requests[-1], requests[-1].text)


def _is_request(text: str) -> bool:
    start = text[:_READ_LENGTH]
    is_empty = wording.is_pleasantry(start) or wording.asks_to_continue(start)
    return (
        not (is_empty or _CHORE.fullmatch(start)) and len(query_terms(start)) >= _TERMS_OF_A_REQUEST
    )


def _outcome(messages: Sequence[RecordRow]) -> RecordRow | None:
    """Return the last reply of substance, passing over those to thanks and to "push it"."""
    best, asked = None, ""
    for message in messages:
        text = message.text[:_READ_LENGTH]
        if message.role == "user":
            asked = text
            continue
        is_aside = wording.is_thanks(asked) or bool(_CHORE.fullmatch(asked))
        merit = (not is_aside, len(query_terms(text)) >= _TERMS_OF_AN_OUTCOME)
        if not wording.is_pleasantry(text) and (best is None or merit >= best[0]):
            best = merit, message
    return best[1] if best else None


def _unfinished(messages: Sequence[RecordRow]) -> list[Part]:
    """Return the last word on what is open, and every hold, unless all was reported done since."""
    parts, has_open = [], False
    for message in reversed(messages):
        text = message.text[-_READ_LENGTH:]
        found = list(_sentences_with(text, [_HOLD] if has_open else [_HOLD, _OPEN]))
        if found:
            has_open |= any(map(_OPEN.search, found))
            parts.append(Part("Unfinished", message, "\n".join(found)))
        elif message.role == "assistant" and _ALL_DONE.search(text):
            break
    return parts[1::-1]


def _sentences_with(text: str, cues: Sequence[re.Pattern[str]]) -> Iterator[str]:
    """Yield the sentences that have a cue, and the list under a heading that has one."""
    is_listing = False
    for line in filter(None, map(str.strip, text.splitlines())):
        if is_listing and _LIST_ITEM.match(line):
            yield line
            continue
        sentences = _SENTENCE_END.split(line)
        found = [s for s in sentences if any(c.search(s) for c in cues) and not _ALL_DONE.search(s)]
        is_listing = sentences[-1] in found and not line.endswith((".", "!", "?"))
        if found:
            yield " ".join(found)


def _open_plan(tx: Transaction, said: Sql) -> Iterator[Part]:
    calls = any_of(*(Sql("r.details LIKE ?", (f'%"name":"{name}"%',)) for name in _PLANS))
    message = first_record(tx, all_of(said, equals("role", "assistant"), calls), "r.position DESC")
    plans = (
        [c for c in message.details.get("tool_calls", ()) if c["name"] in _PLANS] if message else []
    )
    if message and plans and (items := list(_open_items(plans[-1]))):
        yield Part("Left on its plan", message, "\n".join(items))


def _open_items(call: dict[str, Any]) -> Iterator[str]:
    arguments, (listed, text) = call["arguments"], _PLANS[call["name"]]
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):  # A model's arguments need not be JSON.
            arguments = json.loads(arguments)
    items = arguments.get(listed) if isinstance(arguments, dict) else None
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and item.get("status") in ("pending", "in_progress"):
            yield well_formed(str(item.get(text, "")))
