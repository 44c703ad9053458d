"""Turn proposals into keyed memories, and tell the model which keys there are."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harkback.core import facts, validation
from harkback.indexes.text.analysis import index_terms
from harkback.memory.learning import dating
from harkback.memory.learning.grounding import grounded_quote
from harkback.memory.learning.protocol import Proposal, Reading
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, in_session
from harkback.storage.tables.records import page_of_records

_KNOWN_SHOWN = 30
_KNOWN_LOOKED_AT = 2000
_AUTHOR_LENGTH = 200
_THE_SPEAKER = ("i", "me", "the user", "person", "speaker", "author")
_SEPARATORS = re.compile(r"[\s_/-]+")


def fact_row(fact: Proposal, message: RecordRow, session: str) -> RecordRow:
    """Return the memory for a proposal, or raise UngroundedError."""
    quote, said = grounded_quote(fact, message), validation.from_stored_time(message.at)
    subject = _name(fact.subject)
    if subject in _THE_SPEAKER or subject == _name(message.author or ""):
        subject = "user"
    text = " ".join(fact.text.split())
    row = facts.derived_row(
        message,
        quote,
        session=session,
        text=dating.without_relative_dates(text, said),
        type="preference" if fact.type.lower() == "preference" else "fact",
        key=f"{_owner(message)}{subject}/{_name(fact.attribute)}",
    )
    row.at = validation.microseconds(dating.became_true(fact.when, text, message.text, said))
    row.details |= {"learned": True, "value": " ".join(fact.value.split())}
    return row


def _name(words: str) -> str:
    return _SEPARATORS.sub(" ", words.casefold()).strip()


def _owner(message: RecordRow) -> str:
    """Start each author's keys with their name, so that nobody replaces what another said."""
    return f"{message.author[:_AUTHOR_LENGTH].replace('/', ' ')}/" if message.author else ""


def told_apart(rows: Sequence[RecordRow]) -> list[RecordRow]:
    """Give each of one message's values for an attribute its own key, and drop repeats.

    A model that files peanuts and shellfish both under "allergy" must not lose the first.
    """
    values = defaultdict[tuple[str, str | None], dict[str, RecordRow]](dict)
    for row in rows:
        source = row.details["sources"][0]["id"]
        values[source, row.key].setdefault(_name(row.details["value"]), row)
    return [
        replace(row, key=f"{row.key} {value}") if len(group) > 1 else row
        for group in values.values()
        for value, row in group.items()
    ]


def known_facts(
    tx: Transaction, space: Space, session: str, readings: Sequence[Reading]
) -> list[dict[str, str]]:
    """Return the attributes that these messages are likeliest to change, for the model to reuse."""
    # By the index of sources, which also has the facts that a person has corrected since.
    derived = Sql(
        "r.key IS NOT NULL AND EXISTS (SELECT 1 FROM records v CROSS JOIN sources c "
        "WHERE v.space = r.space AND v.id = r.id AND c.version = v.version)"
    )
    # A dismissed fact is shown, so that a repeat finds its key. One that expired with its
    # message is not.
    may_be_sent = Sql(
        "r.expires_at IS NULL OR r.expires_at > ? OR NOT EXISTS (SELECT 1 FROM sources c "
        "CROSS JOIN records m WHERE c.version = r.version AND m.space = c.space "
        "AND m.id = c.source AND m.expires_at <= ?)",
        (space.now(),) * 2,
    )
    where = all_of(in_session(space, session, "memory"), Scope().current(), derived, may_be_sent)
    owners = {_owner(each.message) for each in readings}
    said = {term for each in readings for term in index_terms(each.entry["text"])}
    scored = []
    for row in page_of_records(tx, where, "r.version DESC", _KNOWN_LOOKED_AT, 0):
        *_, subject, attribute = ["", *str(row.key).split("/")]
        if _owner(row) in owners:
            entry = {"subject": subject, "attribute": attribute}
            entry["value"] = row.details.get("value", "")
            entry |= {"author": row.author} if row.author else {}
            scored.append((len(said.intersection(index_terms(" ".join(entry.values())))), entry))
    return [entry for _, entry in sorted(scored, key=lambda pair: -pair[0])[:_KNOWN_SHOWN]]
