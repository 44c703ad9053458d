"""A folder in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

import csv
import re
from datetime import UTC, datetime
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.evaluation.benchmark import Benchmark, Question, Scope, Session, Turn
from harkback.evaluation.datasets.common import EVERYTHING, counted, new_id
from harkback.evaluation.reading import Problems, Value, read_json_lines, read_lines

# Documents have no date. One date for all keeps the clock out of the ranking.
_DATE = datetime(2000, 1, 1, tzinfo=UTC)
_COLUMNS = ["query-id", "corpus-id", "score"]


def load_beir(folder: Path, part: slice = EVERYTHING, split: str = "test") -> Benchmark:
    """Load one scope, with a session for each document. `part` slices the split's queries."""
    qrels = _qrels_path(folder, split)
    judged = list(_judgements(qrels).items())[part]
    queries = _by_id(folder / "queries.jsonl")
    corpus = {id: _text(entry) for id, entry in _by_id(folder / "corpus.jsonl").items()}
    stored = {id: text for id, text in corpus.items() if text.strip()}
    if not stored:
        raise InvalidInputError(f"{folder / 'corpus.jsonl'} has no document with text. Add some.")

    questions, problems = [], Problems()
    for id, grades in judged:
        if id not in queries:
            missing = f"{qrels}: query {id!r} is not in queries.jsonl. Add it there."
            problems.add(InvalidInputError(missing))
        elif gold := {document: grade for document, grade in grades.items() if grade > 0}:
            # In ArguAna and Quora a query is also a document, which BEIR drops from its results.
            own = id if id in stored and id not in gold else None
            query = queries[id]["text"].words()
            questions.append(Question(id, query, split, {"record": gold}, {"now": _DATE}, own))
    problems.check()

    absent = {id for question in questions for id in question.gold["record"]} - stored.keys()
    notes = {
        "Queries with no relevant document left out": len(judged) - len(questions),
        "Blank documents left out": len(corpus) - len(stored),
        "Relevant documents that are not in the corpus, and count as missed": len(absent),
    }
    scope = Scope([Session(id, _DATE, [Turn(id, text)]) for id, text in stored.items()], questions)
    return Benchmark(f"BEIR {folder.resolve().name}", [scope], [("record", "ndcg")], counted(notes))


def _qrels_path(folder: Path, split: str) -> Path:
    splits = {path.stem: path for path in sorted(folder.glob("qrels/*.tsv"))}
    if not splits:
        raise InvalidInputError(
            f"{folder} has no qrels/*.tsv. Give the folder that holds corpus.jsonl, "
            "queries.jsonl and qrels."
        )
    if split not in splits:
        raise InvalidInputError(f"{folder} has no split {split!r}. Use {' or '.join(splits)}.")
    return splits[split]


def _judgements(path: Path) -> dict[str, dict[str, int]]:
    judged: dict[str, dict[str, int]] = {}
    header = _COLUMNS
    for position, (number, line) in enumerate(read_lines(path)):
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter="\t"))]
            names = [re.sub(r"[\W_]", "-", cell.lower()) for cell in cells]
            if position == 0 and set(_COLUMNS) <= set(names):
                header = names
                continue
            query, document, score = (cells[header.index(name)] for name in _COLUMNS)
            usable = query and document and len(cells) <= len(header) and float(score).is_integer()
        except (csv.Error, IndexError, ValueError):
            usable = False
        if not usable:
            raise Value(line, f"{path}, line {number}").expected(
                "query-id, corpus-id and a whole-number score, with tabs between"
            )
        judged.setdefault(query, {})[document] = int(float(score))
    return judged


def _by_id(path: Path) -> dict[str, Value]:
    entries: dict[str, Value] = {}
    for entry in read_json_lines(path):
        entries[new_id(entry["_id"], entries)] = entry
    return entries


def _text(document: Value) -> str:
    title, text = document.get("title"), document["text"].text()
    return f"{title.text()}\n{text}" if title and title.text() else text
