"""Read and write TREC's run and qrels formats, as trec_eval does."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from harkback.errors import InvalidInputError
from harkback.evaluation.reading import Value, read_lines

_LAYOUT = "six fields, as in: QUESTION-ID Q0 DOCUMENT-ID RANK SCORE TAG"
_QUOTED = re.compile(r'^"(.+)"$')


class TrecRun(NamedTuple):
    rankings: Mapping[str, Sequence[str]]
    """Each question's documents, best first. All ids are as the file spells them."""
    repeats: int
    """Lines that name a question's document again. Only its best score counts."""
    backwards: int
    """Questions whose scores rise with the rank, as distances would."""


class _Line(NamedTuple):
    # In this order, a descending sort is trec_eval's: by score, and then by document.
    score: float
    document: str
    rank: float


def token(id: str) -> str:
    """Percent-encode white space in an id, since it separates the fields of a TREC file."""
    return re.sub(r"[\s%]", lambda match: quote(match[0]), id)


def qrels_lines(question: str, gold: Mapping[str, int]) -> Iterator[str]:
    return (f"{token(question)} 0 {token(id)} {grade}\n" for id, grade in gold.items())


def run_lines(question: str, ranking: Sequence[str], tag: str) -> Iterator[str]:
    for rank, id in enumerate(ranking, 1):
        # trec_eval sorts by score and ignores the rank, so scores must never tie.
        yield f"{token(question)} Q0 {token(id)} {rank} {len(ranking) + 1 - rank} {tag}\n"


def read_run(path: Path) -> TrecRun:
    """Read a run whose lines are in any order. Comments and a header line are skipped."""
    lines: dict[str, list[_Line]] = {}
    for number, text in read_lines(path):
        fields = _fields(text)
        try:
            line = _parse(fields, f"{path}, line {number}")
        except InvalidInputError:
            # Only now, since an id may start with # too.
            if not (text.startswith("#") or (not lines and _is_header(fields))):
                raise
        else:
            lines.setdefault(fields[0], []).append(line)
    if not lines:
        raise InvalidInputError(f"{path} ranks nothing. Give each line {_LAYOUT}.")
    rankings, repeats, backwards = {}, 0, 0
    for question, ranked in lines.items():
        ranked.sort(reverse=True)
        rankings[question] = list(dict.fromkeys(line.document for line in ranked))
        repeats += len(ranked) - len(rankings[question])
        first, last = min(ranked, key=_rank), max(ranked, key=_rank)
        backwards += first.score < last.score
    return TrecRun(rankings, repeats, backwards)


def _rank(line: _Line) -> float:
    return line.rank


def _fields(text: str) -> list[str]:
    """Split a line. R and spreadsheets quote every text, which shows in the last field."""
    fields = text.split()
    return [_QUOTED.sub(r"\1", f) for f in fields] if _QUOTED.match(fields[-1]) else fields


def _parse(fields: Sequence[str], where: str) -> _Line:
    if len(fields) != 6:  # With a space in an id, a score would be taken from the wrong field.
        hint = " Write a space inside an id as %20." * (len(fields) > 6)
        raise InvalidInputError(
            f"{where}: expected {_LAYOUT}, with spaces or tabs between them. "
            f"It has {len(fields)}.{hint}"
        )
    rank, score = _number(fields[3], f"{where}, rank"), _number(fields[4], f"{where}, score")
    with np.errstate(over="ignore"):
        # trec_eval keeps scores in single precision, so closer ones tie.
        return _Line(float(np.float32(score)), fields[2], rank)


def _number(text: str, where: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise Value(text, where).expected("a number like 3 or 0.25")
    return number


def _is_header(fields: Sequence[str]) -> bool:
    return len(fields) == 6 and fields[3].lower() == "rank"
