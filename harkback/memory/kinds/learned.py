"""Keep a learned memory's current version the one that `facts.prevailing` says should hold."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace

from harkback.core import facts
from harkback.core.kinds import Outcome
from harkback.core.writer import Draft, Writer, key_holder
from harkback.errors import ConflictError
from harkback.memory.kinds.remembering import file_as_history
from harkback.memory.learning import mem0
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
    draft = writer.draft(row)
    if mem0.applies_to(row):
        return _file_for_mem0(writer, draft)
    last = _last_under_key(writer, row)
    if last and facts.is_learned(last) and (last.forgotten_at or last.valid_to):
        # The same memory goes on, so that a restored message can take its place among the versions.
        row.id, row.position = last.id, last.position
        return writer.supersede(last, draft), "added"
    if (old := writer.claim_key(row)) is None:
        writer.append([draft])
        return row, "added"
    if not facts.is_learned(old):
        if facts.claim_the_same(old, row):
            return old, "unchanged"
        raise ConflictError(f"A person wrote or corrected the memory {old.id}, which has its key.")
    return _file_after(writer, old, draft)


def _file_for_mem0(writer: Writer, draft: Draft) -> tuple[RecordRow, Outcome]:
    """File a fact beside any that a person has rewritten, and never under a deleted one's id."""
    row, free, rewritten = draft.row, [], []
    for number in itertools.count(1):
        placed = replace(row, key=mem0.spare_key(row.key, number))
        last = _last_under_key(writer, placed)
        if last is None or last.forgotten_at or last.valid_to:
            free.append(placed.key)
        elif facts.is_learned(old := _versions(writer, last.id)[-1]):
            row.key = placed.key
            return _file_after(writer, old, draft)
        else:
            rewritten.append(old)
        if last is None:
            break
    if same := next((old for old in rewritten if facts.claim_the_same(old, row)), None):
        return same, "unchanged"
    row.key = free[0]
    writer.claim_key(row)
    writer.append([draft])
    return row, "added"


def _last_under_key(writer: Writer, row: RecordRow) -> RecordRow | None:
    under_key = all_of(in_session(writer.space, row.session, "memory"), equals("key", row.key))
    return key_holder(writer.tx, writer.space, row) or first_record(writer.tx, under_key)


def _versions(writer: Writer, id: str) -> list[RecordRow]:
    stored = select_records(writer.tx, with_ids(writer.space, [id]), "r.valid_from")
    return mem0.with_annotations_learned(stored)


def _file_after(writer: Writer, old: RecordRow, draft: Draft) -> tuple[RecordRow, Outcome]:
    """File a fact as a version of the learned memory that has its key."""
    row = draft.row
    is_repeat = facts.claim_the_same(old, row)
    revives = is_repeat and mem0.revives(old, row, writer.space.clock)
    # What was said twice lasts as long as the longer-lived of the two messages.
    gain = 1 if revives else _outlives(writer, row, old) if is_repeat else 0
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
    new = _in_place_of(writer, old, row)
    if mem0.applies_to(row):
        new = replace(new, expires_at=row.expires_at) if revives else new
        new = mem0.continued(old, new, is_repeat=is_repeat)
        gain = mem0.is_change(old, new)
    return writer.revise(
        old, writer.draft(new)
    ), "unchanged" if is_repeat and not gain else "superseded"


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
        versions = _versions(writer, id)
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
