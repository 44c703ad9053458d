"""LongMemEval (Wu et al. 2024): each question has its own history of chats with an assistant."""

from collections import Counter
from pathlib import Path

from harkback.evaluation.benchmark import Benchmark, Headlines, Question, Scope, Session
from harkback.evaluation.datasets.common import EVERYTHING, chat_turn, counted, new_id, oldest_first
from harkback.evaluation.reading import Value, read_json

_DATE = "%Y/%m/%d (%a) %H:%M"


def load_longmemeval(path: Path, part: slice = EVERYTHING) -> Benchmark:
    """Load one scope for each question. `part` slices the questions, before any is skipped."""
    entries = read_json(path).items()[part]
    scopes: dict[str, Scope] = {}
    for entry in entries:
        if not (id := new_id(entry["question_id"], scopes)).endswith("_abs"):
            scopes[id] = _scope(id, entry)
    notes = counted({"Unanswerable questions (_abs) left out": len(entries) - len(scopes)})
    headlines: Headlines = (("session", "all"), ("record", "recall"))
    return Benchmark("LongMemEval", list(scopes.values()), headlines, notes)


def _scope(id: str, entry: Value) -> Scope:
    sessions, gold_turns = _haystack(entry)
    gold_sessions = [item.label() for item in entry["answer_session_ids"].items()]
    if not gold_sessions or not set(gold_sessions) <= {session.id for session in sessions}:
        raise entry["answer_session_ids"].expected("one or more of haystack_session_ids")
    question = Question(
        id,
        entry["question"].words(),
        entry["question_type"].label(),
        {"record": dict.fromkeys(gold_turns, 1), "session": dict.fromkeys(gold_sessions, 1)},
        # Some evidence is dated after the question, so its date sets `now` but does not filter.
        {"now": entry["question_date"].time(_DATE)},
    )
    return Scope(oldest_first(sessions), [question])


def _haystack(entry: Value) -> tuple[list[Session], list[str]]:
    names = ("haystack_session_ids", "haystack_dates", "haystack_sessions")
    columns = [entry[name].items() for name in names]
    if len({len(column) for column in columns}) > 1:
        raise entry.error(f"{', '.join(names)} differ in length. Give each session all three.")
    sessions, gold = [], []
    # A session id can occur twice. Both copies are stored, so turns are numbered across them.
    numbered: Counter[str] = Counter()
    for label, date, messages in zip(*columns, strict=True):
        id, turns = label.label(), []
        for message in messages.items():
            numbered[id] += 1
            if turn := chat_turn(f"{id}:{numbered[id]}", message):
                turns.append(turn)
                if (marked := message.get("has_answer")) and marked.flag():
                    gold.append(turn.id)
        sessions.append(Session(id, date.time(_DATE), turns))
    return sessions, gold
