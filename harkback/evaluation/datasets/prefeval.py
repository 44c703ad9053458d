"""PrefEval (Zhao et al. 2025): a stated preference, and a later request that it bears on."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harkback.evaluation.benchmark import Benchmark, Question, Scope, Session, Turn
from harkback.evaluation.datasets.common import EVERYTHING, chat_turn, counted
from harkback.evaluation.folders import JsonFolder
from harkback.evaluation.reading import Value

_FIRST_DAY = datetime(2025, 1, 1, tzinfo=UTC)
_FILLER_MESSAGES = 12
_FILLER_CHARACTERS = 600
# Several, so that no ranking can find a preference by the reply to it.
_ACKNOWLEDGEMENTS = (
    "Got it, I'll keep that in mind.",
    "Understood.",
    "Thanks for letting me know.",
    "Noted. Is there anything I can help with now?",
    "That makes sense.",
    "Okay, good to know.",
    "Sure, I will take that into account.",
    "Fair enough! What would you like to do next?",
)


def load_prefeval(path: Path, part: slice = EVERYTHING) -> Benchmark:
    """Build scopes from a folder or an archive, the same at every run. `part` slices the scopes.

    Scope n holds the nth preference of every topic. A topic that runs out starts again.
    """
    folder = JsonFolder(path)
    fillers = _fillers(folder.read(folder.find("filtered_inter_turns.json")[0]))
    files = folder.find("explicit_preference/*.json")
    topics = {file.stem: _some(folder.read(file), "preferences") for file in files}
    numbers = range(max(map(len, topics.values())))[part]
    again = sum(number >= len(pairs) for number in numbers for pairs in topics.values())
    notes = counted({"Questions asked again in a later scope, as their topic ran out": again})
    scopes = [_scope(number, topics, fillers) for number in numbers]
    return Benchmark("PrefEval", scopes, [("record", "recall")], notes)


def _some(value: Value, what: str) -> list[Value]:
    if not value.items():
        raise value.expected(f"one or more {what}")
    return value.items()


def _fillers(chats: Value) -> list[list[Turn]]:
    fillers = []
    for chat in _some(chats, "chats"):
        messages = chat["conversation"].items()[:_FILLER_MESSAGES]
        turns = filter(None, (chat_turn(str(n), m) for n, m in enumerate(messages, 1)))
        cut = (replace(turn, text=turn.text[:_FILLER_CHARACTERS]) for turn in turns)
        fillers.append([turn for turn in cut if turn.text.strip()])
    return fillers


def _scope(number: int, topics: Mapping[str, list[Value]], fillers: Sequence[list[Turn]]) -> Scope:
    order = sorted(range(len(fillers)), key=lambda n: _draw(number, "filler", n))
    now = _FIRST_DAY + timedelta(days=len(topics))
    sessions, questions = [], []
    for day, topic in enumerate(sorted(topics, key=lambda topic: _draw(number, "day", topic))):
        pair = topics[topic][number % len(topics[topic])]
        turns = [replace(t, id=f"{topic}:{t.id}") for t in fillers[order[day % len(order)]]]
        stated = Turn(f"{topic}:preference", pair["preference"].words())
        reply = _ACKNOWLEDGEMENTS[_draw(number, "reply", topic) % len(_ACKNOWLEDGEMENTS)]
        # Between two exchanges, never inside one.
        places = [*(n for n, turn in enumerate(turns) if turn.role == "user"), len(turns)]
        place = places[_draw(number, "place", topic) % len(places)]
        turns[place:place] = [stated, Turn(f"{topic}:acknowledgement", reply, "assistant")]
        sessions.append(Session(topic, _FIRST_DAY + timedelta(days=day), turns))
        query = pair["question"].words()
        questions.append(
            Question(f"{number}:{topic}", query, topic, {"record": {stated.id: 1}}, {"now": now})
        )
    return Scope(sessions, questions, str(number))


def _draw(*key: object) -> int:
    """Return an arbitrary number. Unlike those of `random`, it is the same in every Python."""
    return int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:8])
