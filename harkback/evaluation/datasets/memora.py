"""Memora: synthetic chats with an assistant, in which facts are added, changed and withdrawn."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from harkback.evaluation.benchmark import Benchmark, Question, Scope, Session, Turn
from harkback.evaluation.datasets.common import EVERYTHING, counted, new_id
from harkback.evaluation.folders import JsonFolder
from harkback.evaluation.reading import Value

_ROLES = {"user_agent": "user", "ai_agent": "assistant"}
# Questions such as a month's total spending have more gold turns than ten hits can hold.
_MOST_GOLD = 10
# The evidence for a document that was revised lists its sessions under the second name.
_NAMING = ("session_id", "session_history")


def load_memora(path: Path, part: slice = EVERYTHING) -> Benchmark:
    """Load one scope for each period and persona in a folder or an archive. `part` slices them."""
    folder, scopes = JsonFolder(path), []
    left_out: Counter[str] = Counter()
    for file in folder.find("evaluation_questions_*.json")[part]:
        chats = folder.find("conversations/session_*.json", under=file.parent)
        sessions, shared = _sessions(map(folder.read, chats))
        name = "/".join(file.parent.parts[-2:])
        questions = _questions(name, folder.read(file)["questions"], shared, left_out)
        scopes.append(Scope(sessions, list(questions), name))
    return Benchmark("Memora", scopes, [("record", "recall")], counted(left_out))


def _sessions(chats: Iterable[Value]) -> tuple[list[Session], dict[str, list[str]]]:
    """Return the sessions in order, and for each the user's turns that share a fact."""
    sessions = []
    shared: dict[str, list[str]] = {}
    for chat in chats:
        if not (id := new_id(chat["session_id"], shared)).isdecimal():
            raise chat["session_id"].expected("a whole number")
        shared[id], turns = [], []
        for number, message in enumerate(chat["conversation"].items(), 1):
            if (role := _ROLES.get(message["speaker"].label())) is None:
                raise message["speaker"].expected(" or ".join(_ROLES))
            if (text := message["message"].text()).strip():
                turns.append(Turn(f"{id}:{number}", text, role))
                if role == "user" and (marked := message.get("share_memory")) and marked.flag():
                    shared[id].append(turns[-1].id)
        if turns:
            sessions.append(Session(id, chat["date"].time(), turns))
    return sorted(sessions, key=lambda session: int(session.id)), shared


def _questions(
    name: str, tasks: Value, shared: Mapping[str, list[str]], left_out: Counter[str]
) -> Iterator[Question]:
    for category, entries in tasks.fields().items():
        for number, entry in enumerate(entries.items()):
            named = _named(entry.get("memory_evidence"))
            left_out["Evidence that names no session ignored"] += len(set(named) - shared.keys())
            gold = _turns(named, shared)
            if not 1 <= len(gold) <= _MOST_GOLD:
                left_out[f"Questions with no gold turn, or more than {_MOST_GOLD}, left out"] += 1
                continue
            # One session can withdraw a fact and state its replacement.
            forgotten = _turns(_named(entry.get("forgetting_evidence")), shared)
            yield Question(
                f"{name}:{category}:{number}",
                entry["question"].words(),
                category,
                {"record": dict.fromkeys(gold, 1)},
                {"now": entry["question_date"].time()},
                outdated_ids=[turn for turn in forgotten if turn not in gold],
            )


def _named(evidence: Value | None) -> list[str]:
    """Return the ids of the sessions named at any depth."""
    objects = [v for v in evidence.walk() if isinstance(v.raw, dict)] if evidence else []
    fields = [field for value in objects for name in _NAMING if (field := value.get(name))]
    return [id.label() for field in fields for id in field.one_or_many()]


def _turns(sessions: Iterable[str], shared: Mapping[str, list[str]]) -> list[str]:
    return list(dict.fromkeys(turn for id in sessions for turn in shared.get(id, ())))
