"""Keep a learned memory's current version the one that `facts.prevailing` says should hold."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace

from harkback.core import facts
from harkback.core.kinds import Outcome
from harkback.core.writer import Writer, analyse, key_holder
from harkback.errors import ConflictError
from harkback.memory.kinds.remembering import file_as_history
from harkback.storage import RecordRow, Sql, all_of, equals, in_session
from harkback.storage.selection import with_ids
from harkback.storage.tables.records import first_record, load_versions, select_records
from harkback.storage.tables.sources import citing, source_ids


def file_fact(writer: Writer, row: RecordRow) -> tuple[RecordRow, Outcome]:
    """Write a learned fact under its key, and return the version that stands for it.

    Raises ConflictError if a person's memory has the key and says something else, or was
    extracted from the same words.
    """
    _require_unextracted(writer, row)
    writer.redact(draft := analyse(row))
    under_key = all_of(in_session(writer.space, row.session, "memory"), equals("key", row.key))
    last = key_holder(writer.tx, writer.space, row) or first_record(writer.tx, under_key)
    if last and facts.is_learned(last) and (last.forgotten_at or last.valid_to):
        # The same memory goes on, so that a restored message can take its place among the versions.
        row.id, row.position = last.id, last.position
        return writer.supersede(last, draft), "added"
    if (old := writer.claim_key(row)) is None:
        writer.append([draft])
        return row, "added"
    is_repeat = facts.claim_the_same(old, row)
    if not facts.is_learned(old):
        if is_repeat:
            return old, "unchanged"
        raise ConflictError(f"A person wrote or corrected the memory {old.id}, which has its key.")
    # What was said twice lasts as long as the longer-lived of the two messages.
    gain = _outlives(writer, row, old) if is_repeat else 0
    if gain < 0:
        return old, "unchanged"
    if gain > 0:
        said = max(facts.said(old), facts.said(row))
        row = replace(row, details=row.details | {"said": [*said]})
    if facts.prevailing([old, row]) is old:
        file_as_history(writer, old, draft)
        return row, "history"
    # A repeat is written all the same, so that no older message can replace it.
    row = replace(row, at=min(row.at, old.at)) if is_repeat else row
    written = writer.revise(old, analyse(_in_place_of(writer, old, row)))
    return written, "unchanged" if is_repeat and not gain else "superseded"


def _require_unextracted(writer: Writer, row: RecordRow) -> None:
    cited = citing(writer.tx, writer.space, source_ids(row))
    for extracted in load_versions(writer.tx, cited, Sql("r.key IS NULL")).values():
        for ours, theirs in itertools.product(
            row.details.get("sources", ()), extracted.details["sources"]
        ):
            if ours["quote"] in theirs["quote"] or theirs["quote"] in ours["quote"]:
                raise ConflictError(f"A person has made the memory {extracted.id} of those words.")


def settle(writer: Writer, ids: Iterable[str]) -> None:
    """Make each of these memories hold what it would if its hidden versions had never been."""
    for id in sorted(ids):
        versions = select_records(writer.tx, with_ids(writer.space, [id]), "r.valid_from")
        best = facts.prevailing(versions)
        if best is None or (best is versions[-1] and best.valid_to is None):
            continue
        holder = key_holder(writer.tx, writer.space, last := versions[-1])
        # If another memory has taken the key meanwhile, this one stays history.
        if (holder and holder.id == id) or not writer.claim_key(last):
            writer.reinstate(last, _in_place_of(writer, last, best))


def _in_place_of(writer: Writer, old: RecordRow, new: RecordRow) -> RecordRow:
    """A pin belongs to the memory, and a person's dismissal or expiry to what it claims."""
    if facts.claim_the_same(old, new):
        is_chosen = old.expires_at != _expiry_of_source(writer, old)
        expiry = old.expires_at if is_chosen else _expiry_of_source(writer, new, new.expires_at)
        new = replace(new, expires_at=expiry)
    return facts.flagged(new, pinned=facts.is_pinned(old))


def _outlives(writer: Writer, first: RecordRow, second: RecordRow) -> int:
    """Return 1, 0 or -1 as the first fact's source expires after, with or before the second's."""
    ours, theirs = (_expiry_of_source(writer, each) or math.inf for each in (first, second))
    return (ours > theirs) - (ours < theirs)


def _expiry_of_source(writer: Writer, fact: RecordRow, if_none: int | None = None) -> int | None:
    source = first_record(writer.tx, with_ids(writer.space, source_ids(fact)))
    return source.expires_at if source else if_none
