"""LoCoMo (Maharana et al. 2024): long conversations between two people, with evidence turns."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harkback.evaluation.benchmark import Benchmark, Headlines, Question, Scope, Session, Turn
from harkback.evaluation.datasets.common import EVERYTHING, counted, new_id, oldest_first
from harkback.evaluation.reading import Value, read_json

_CATEGORIES = {"1": "multi-hop", "2": "temporal", "3": "open-domain", "4": "single-hop"}
_UNANSWERABLE = "5"
# The evidence has typos such as "D30:05" and "D:11:26", and several ids in one string.
_TURN_ID = re.compile(r"D:?0*(\d+):0*(\d+)")


def load_locomo(path: Path, part: slice = EVERYTHING) -> Benchmark:
    """Load one scope for each conversation. `part` slices the conversations."""
    left_out: Counter[str] = Counter()
    scopes: dict[str, Scope] = {}
    for sample in read_json(path).items()[part]:
        name = new_id(sample["sample_id"], scopes)
        sessions = oldest_first(_sessions(sample["conversation"]))
        scopes[name] = Scope(sessions, list(_questions(name, sample["qa"], sessions, left_out)))
    headlines: Headlines = (("record", "recall"), ("session", "any"))
    return Benchmark("LoCoMo", list(scopes.values()), headlines, counted(left_out))


def _sessions(conversation: Value) -> Iterator[Session]:
    seen: set[str] = set()
    names = [name for name in conversation.fields() if re.fullmatch(r"session_\d+", name)]
    for name in sorted(names, key=lambda name: (len(name), name)):
        at = conversation[f"{name}_date_time"].time("%I:%M %p on %d %B, %Y")
        turns = []
        for turn in conversation[name].items():
            seen.add(id := new_id(turn["dia_id"], seen))
            text = turn["text"].text()
            if (caption := turn.get("blip_caption")) and caption.text():
                text += f" {caption.text()}"
            if text.strip():
                turns.append(Turn(id, text, "user", turn["speaker"].words()))
        yield Session(name, at, turns)


def _questions(
    name: str, qa: Value, sessions: list[Session], left_out: Counter[str]
) -> Iterator[Question]:
    places = {
        numbers: (turn.id, session.id)
        for session in sessions
        for turn in session.turns
        for numbers in _TURN_ID.findall(turn.id)
    }
    for number, entry in enumerate(qa.items()):
        category = entry["category"].label()
        if category == _UNANSWERABLE:
            left_out["Unanswerable questions (category 5) left out"] += 1
            continue
        if category not in _CATEGORIES:
            raise entry["category"].expected("a category from 1 to 5")
        evidence = " ".join(item.text() for item in entry["evidence"].one_or_many())
        gold = [places[numbers] for numbers in _TURN_ID.findall(evidence) if numbers in places]
        if not gold:
            left_out["Questions whose evidence names no turn left out"] += 1
            continue
        yield Question(
            f"{name}:{number}",
            entry["question"].words(),
            _CATEGORIES[category],
            {"record": {t: 1 for t, _ in gold}, "session": {s: 1 for _, s in gold}},
            {"now": sessions[-1].at},
        )
