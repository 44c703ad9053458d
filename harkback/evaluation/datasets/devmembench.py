"""DevMemBench: synthetic coding sessions, with questions labelled by session."""

from pathlib import Path

from harkback.evaluation.benchmark import Benchmark, Question, Scope, Session
from harkback.evaluation.datasets.common import EVERYTHING, chat_turn, counted, new_id, oldest_first
from harkback.evaluation.reading import read_json


def load_devmembench(folder: Path, part: slice = EVERYTHING) -> Benchmark:
    """Load everything as one scope. `part` slices the questions, before any is skipped."""
    sessions = _sessions(folder / "sessions.json")
    known = {session.id for session in sessions}
    entries = read_json(folder / "questions.json").items()[part]
    questions: dict[str, Question] = {}
    for entry in entries:
        id = new_id(entry["questionId"], questions)
        gold = {item.label(): 1 for item in entry["haystackSessionIds"].items()}
        if not gold.keys() <= known:
            raise entry["haystackSessionIds"].expected("ids from sessions.json")
        if gold:
            query, category = entry["question"].words(), entry["questionType"].label()
            now = sessions[-1].at
            questions[id] = Question(id, query, category, {"session": gold}, {"now": now})
    notes = counted({"Questions with no gold session left out": len(entries) - len(questions)})
    scope = Scope(sessions, list(questions.values()))
    return Benchmark("DevMemBench", [scope], [("session", "recall")], notes)


def _sessions(path: Path) -> list[Session]:
    sessions: dict[str, Session] = {}
    for entry in read_json(path).items():
        id = new_id(entry["sessionId"], sessions)
        turns = [chat_turn(f"{id}:{n}", m) for n, m in enumerate(entry["messages"].items(), 1)]
        sessions[id] = Session(id, entry["metadata"]["date"].time(), [t for t in turns if t])
    return oldest_first(sessions.values())
