"""Make scopes by planting facts, their replacements and look-alikes among other chats' turns."""

import json
import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from harkback.evaluation.benchmark import MEMORY, Question, Scope, Session, Turn

CHANGES = Path(__file__).with_name("changes")
_FACTS_IN_A_SCOPE = 7
_FILLER_EXCHANGES = (0, 4, 10, 25, 60, 120)
_REPLIES = ("Noted.", "Got it.", "Thanks for telling me.", "Understood, I will keep that in mind.")
_START = datetime(2025, 1, 6, tzinfo=UTC)

# A user's turn and the reply to it, or a turn alone.
Exchange = Sequence[Turn]


class Change(NamedTuple):
    attribute: str
    earlier: str
    later: str
    look_alike: str
    """A later message on a similar subject, which replaces nothing."""
    queries: Sequence[str]


def planted_scopes(chats: Sequence[Scope]) -> Iterator[Scope]:
    """Yield two scopes for each group of facts. A fact changes in only one of them."""
    for file in sorted(CHANGES.glob("*.json")):
        draw, kind = random.Random(file.stem), "coding" if file.stem == "coding" else "assistant"
        filler = [each for chat in chats if chat.kind == kind for each in _unlabelled(chat)]
        roles = {"coding": ["user", "assistant"], "memories": [MEMORY]}.get(file.stem, ["user"])
        changes = [Change(**entry) for entry in json.loads(file.read_bytes())]
        for number, group in enumerate(_groups(draw.sample(changes, len(changes)))):
            for changed in (group[::2], group[1::2]):
                around = draw.sample(filler, draw.choice(_FILLER_EXCHANGES))
                sessions, questions = _planted(group, changed, around, roles, draw)
                yield Scope(sessions, questions, f"{file.stem}-{number}", kind)


def _unlabelled(chat: Scope) -> Iterator[Exchange]:
    labelled = {id for q in chat.questions for id in (*q.gold["record"], *q.outdated_ids)}
    for session in chat.sessions:
        for asked, reply in zip(session.turns, session.turns[1:], strict=False):
            if asked.role == "user" != reply.role and labelled.isdisjoint((asked.id, reply.id)):
                yield [Turn(f"{chat.name}:{t.id}", t.text, t.role) for t in (asked, reply)]


def _groups(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """Group facts of different attributes, so that none answers another's query."""
    groups: list[dict[str, Change]] = []
    for change in changes:
        free = (g for g in groups if len(g) < _FACTS_IN_A_SCOPE and change.attribute not in g)
        if (group := next(free, None)) is None:
            groups.append(group := {})
        group[change.attribute] = change
    return (list(group.values()) for group in groups)


def _planted(
    facts: Sequence[Change],
    changed: Sequence[Change],
    filler: Sequence[Exchange],
    roles: Sequence[str],
    draw: random.Random,
) -> tuple[list[Session], list[Question]]:
    def said(id: str, text: str, role: str) -> Exchange:
        is_answered = role == "user" and draw.random() < 0.6
        reply = Turn(f"{id}:reply", draw.choice(_REPLIES), "assistant")
        return [Turn(id, text, role), *[reply] * is_answered]

    days = draw.choice([30, 120, 400])
    timeline = [(draw.random(), exchange) for exchange in filler]
    now, questions = _START + timedelta(days + 5), list[Question]()
    for fact in facts:
        old, new, alike = (f"{fact.attribute}:{name}" for name in ("old", "new", "alike"))
        role, first = draw.choice(roles), 0.7 * draw.random()
        timeline.append((first, said(old, fact.earlier, role)))
        timeline.append((draw.uniform(first, 1), said(alike, fact.look_alike, "user")))
        if fact in changed:
            timeline.append((draw.uniform(first, 1), said(new, fact.later, role)))
        gold, outdated = (new, [old]) if fact in changed else (old, [])
        questions += (
            Question(q, q, "planted", {"record": {gold: 1}}, {"now": now}, outdated_ids=outdated)
            for q in fact.queries
        )
    timeline.sort(key=lambda entry: entry[0])
    step = draw.randint(1, 5)
    sessions = [
        Session(
            str(start),
            _START + timedelta(days * timeline[start][0]),
            [turn for _, exchange in timeline[start : start + step] for turn in exchange],
        )
        for start in range(0, len(timeline), step)
    ]
    return sessions, questions
