"""Which parts of a record could stand in a profile, and in what order they are considered.

This is stored with each record. To change the result, append a migration that refills
`statement_backlog`.
"""

import hashlib
from collections.abc import Iterator
from enum import IntEnum

from harkback.core.facts import is_pinned
from harkback.indexes.text import lasting, sentences
from harkback.indexes.text.authorship import Span
from harkback.indexes.text.passages import PLACEHOLDERS
from harkback.storage import Database, RecordRow, read_space
from harkback.storage.tables.records import load_versions
from harkback.storage.tables.spaces import changing
from harkback.storage.tables.statements import (
    StatementRow,
    backlog_below,
    delete_statements,
    insert_statements,
    take_from_backlog,
)

# A longer note is a document, and its first lines say little.
LONGEST_NOTE = 400
# Lower than a profile asks for, since a statement can also matter by replacing another. Any lower,
# and small talk would change a profile.
_LEAST_LOG_ODDS = -2.0
# The only questions among statements are such as "can you always…?", which the scorer underrates.
_ASKED_RULE = 0.5
# Among very many statements, newer ones get this much of a head start in log odds.
_GAIN_PER_YEAR = 0.3
_YEAR = 365.25 * 86_400e6
_STEPS_PER_LOG_ODDS = 1000
_STEPS_PER_SECTION = 10**9
_BATCH = 2000


class Section(IntEnum):
    """The parts of a profile. A higher one comes first."""

    SAID = 0
    FACTS = 1
    PINNED = 2


def section_of(row: RecordRow) -> Section:
    if is_pinned(row):
        return Section.PINNED
    return Section.FACTS if row.type in ("fact", "preference") else Section.SAID


def find_statements(row: RecordRow) -> Iterator[StatementRow]:
    return (placed(each, row) for each in undated_statements(row))


def placed(undated: StatementRow, row: RecordRow) -> StatementRow:
    return undated._replace(version=row.version, priority=undated.priority + _head_start(row))


def undated_statements(row: RecordRow) -> Iterator[StatementRow]:
    """Yield the statements without what they take from the row's version and time."""
    for start, stop in _spans(row, section_of(row)):
        words = lasting.words(row.text[start : min(stop, start + LONGEST_NOTE)])
        log_odds = lasting.log_odds(words, is_memory=row.kind == "memory")
        if row.role == "user" and row.text.endswith("?", start, stop):
            log_odds = max(log_odds, _ASKED_RULE)
        if log_odds >= _LEAST_LOG_ODDS or row.kind == "memory":
            fingerprint = _fingerprint(row.author, row.title, row.text[start:stop])
            yield StatementRow(0, start, stop, round(_STEPS_PER_LOG_ODDS * log_odds), fingerprint)


def _fingerprint(author: str | None, title: str | None, text: str) -> int:
    said = repr((author, title, text.lower().rstrip(".!").split()))
    return int.from_bytes(hashlib.blake2b(said.encode(), digest_size=7).digest())


def log_odds_in(priority: int, row: RecordRow) -> float:
    return (priority - _head_start(row)) / _STEPS_PER_LOG_ODDS


def _head_start(row: RecordRow) -> int:
    for_its_age = round(_STEPS_PER_LOG_ODDS * _GAIN_PER_YEAR * row.at / _YEAR)
    return section_of(row) * _STEPS_PER_SECTION + for_its_age


def _spans(row: RecordRow, section: Section) -> Iterator[Span]:
    if row.text in PLACEHOLDERS:
        return
    if row.role == "user":
        yield from sentences.statements(row.text)
    elif row.kind == "memory" and (
        section != Section.SAID or (row.type != "task" and len(row.text) <= LONGEST_NOTE)
    ):
        yield 0, len(row.text)


def clear_backlog(database: Database, name: str) -> None:
    """Find the statements of records from before a migration. A stopped run resumes."""
    while not database.read_only:
        with database.read() as tx:
            if not backlog_below(tx, read_space(tx, name)):
                return
        with changing(database, name, derived=True) as (tx, space):
            rows = load_versions(tx, take_from_backlog(tx, space, _BATCH))
            delete_statements(tx, rows)
            insert_statements(tx, [each for row in rows.values() for each in find_statements(row)])
