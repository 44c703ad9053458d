"""Build a profile: a scope's lasting statements, as many as fit, one on each line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from harkback.core.filters import Filters
from harkback.core.results import Result
from harkback.core.state import Core
from harkback.core.statements import LONGEST_NOTE, Section
from harkback.core.tokens import fitted
from harkback.core.validation import from_stored_time
from harkback.indexes.text import sentences
from harkback.indexes.text.english import STOP_WORDS
from harkback.retrieval.context import render
from harkback.retrieval.context.block import Budget, Context
from harkback.retrieval.profile.cache import OfferCache
from harkback.retrieval.profile.candidates import Statement
from harkback.retrieval.profile.repeats import Claim, claims
from harkback.retrieval.query import wording
from harkback.storage import Scope, all_of
from harkback.storage.tables.statements import backlog_below

HEADING = "Profile. Where lines disagree, the later holds:"
# About twice as many statements are considered as fit.
_TOKENS_PER_OFFER = 12
_FEWEST_OFFERS, _MOST_OFFERS = 40, 1000
_SHORTEST_PIN = 40
_WORDS_WORTH_QUOTING = 2
_INCOMPLETE = (
    "Older records are missing from the profile until the store is opened with write access."
)
_SEVERAL = "Several people wrote here. Pass an author for one person's profile."


@dataclass(frozen=True, kw_only=True)
class ProfileLine(Result):
    """A memory, or a sentence of a message."""

    id: str
    kind: str
    session: str
    text: str
    title: str | None
    author: str | None
    at: datetime
    pinned: bool
    sources: list[str]
    """The ids of the messages that a memory was derived from."""


class Profile(Context):
    """A block of what is lasting about a person or a project. Its `relevance` is 0 or 1."""

    lines: list[ProfileLine]

    def to_dict(self) -> dict[str, Any]:
        """Return the text and the attributes as plain JSON values."""
        return super().to_dict() | {"lines": [line.to_dict() for line in self.lines]}


@dataclass(frozen=True)
class PackedProfile:
    lines: Mapping[Statement, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @property
    def entries(self) -> list[render.Entry]:
        """What to start a block with."""
        return _entries(self.lines)

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(each.record.id for each in self.lines))

    @cached_property
    def _claims(self) -> set[Claim]:
        whole = (each for each, line in self.lines.items() if not line.endswith("…"))
        return {claim for each in whole for claim in claims(each.record, each.text)}

    def rest_of(self, quote: render.Quote) -> render.Quote | None:
        """Return a quote with "…" for what the profile says, or None if that is all of it."""
        record, text = quote
        if not self.lines:
            return quote
        if claims(record, record.text)[0] in self._claims:
            return None
        said = [text[start:stop] for start, stop in sentences.statements(text)]
        said = [each for each in said if claims(record, each)[0] in self._claims]
        for each in self.lines:
            said += [
                s["quote"] for s in each.record.details.get("sources", ()) if s["id"] == record.id
            ]
            if each.record.id == record.id and each.record.kind == "message":
                said.append(each.text)
        for passage in said:
            text = text.replace(passage, "…")
        if text != quote.text and len(set(wording.words(text)) - STOP_WORDS) < _WORDS_WORTH_QUOTING:
            return None
        return render.Quote(record, text)


class Profiles:
    def __init__(self, core: Core) -> None:
        self._core, self._cache = core, OfferCache()

    def block(self, scope: Scope, filters: Filters, budget: Budget) -> Profile:
        packed = self.packed(scope, filters, budget)
        profile = Profile(render.render_block(packed.entries))
        profile.ids, profile.notes = packed.ids, list(packed.notes)
        if not packed.lines:
            profile.notes += filters.mistakes()
        profile.relevance = float(bool(profile))
        profile.lines = list(map(_described, packed.lines))
        return profile

    def packed(self, scope: Scope, filters: Filters, budget: Budget) -> PackedProfile:
        count = min(max(budget.tokens // _TOKENS_PER_OFFER, _FEWEST_OFFERS), _MOST_OFFERS)
        with self._core.reading() as (tx, space):
            filters = filters.resolved(tx, space, scope)
            visible = all_of(scope.alive(space), *filters.conditions().values())
            groups, has_names = self._cache.get(tx, space, scope, visible, count)
            notes = [_INCOMPLETE] if backlog_below(tx, space) else []
        if has_names and "author" not in filters.values:
            notes.append(_SEVERAL)
        lines = _fitting(groups, has_names, budget)
        left_out = {each.section for group in groups for each in group if each not in lines}
        for section, what in ((Section.PINNED, "pinned memories"), (Section.FACTS, "facts")):
            if section in left_out:
                notes.append(f"Some {what} do not fit in {budget.tokens} tokens.")
        return PackedProfile(lines, notes)


def _fitting(
    groups: Sequence[list[Statement]], has_names: bool, budget: Budget
) -> dict[Statement, str]:
    """Return the lines of the groups that fit. Only a pinned memory is cut to fit."""
    taken: list[dict[Statement, str]] = []
    room = budget.tokens - budget.count(render.render_block([(HEADING, "")]))

    def cost(line: str) -> int:
        return budget.count("\n" + render.quoted(line)[0])

    def leaves_half(line: str) -> bool:
        return 2 * cost(line) <= room

    # The short pins go first, so that a long one cannot take their room.
    pins = sorted(
        (g for g in groups if g[0].section == Section.PINNED), key=lambda g: len(g[0].text)
    )
    for group in [*pins, *(group for group in groups if group not in pins)]:
        new = {s: _line(s, has_names) for s in group if not any(s in each for each in taken)}
        if group in pins and (line := new.get(group[0])) and cost(line) > room:
            new[group[0]] = fitted(partial(render.cut, line), len(line), leaves_half)
            if len(new[group[0]]) < _SHORTEST_PIN:
                continue
        if new and (needed := sum(map(cost, new.values()))) <= room:
            room -= needed
            taken.append(new)
    # A tokenizer's counts need not add up.
    while taken and not budget.fits(render.render_block(_entries(_in_order(taken)))):
        taken.pop()
    return _in_order(taken)


def _in_order(groups: Sequence[dict[Statement, str]]) -> dict[Statement, str]:
    """Sort by section, then the most lasting first. A replacement follows what it replaces."""
    best_first = sorted(groups, key=lambda group: -max(each.log_odds for each in group))
    lines = (line for group in best_first for line in group.items())
    return dict(sorted(lines, key=lambda line: -line[0].section))


def _entries(lines: Mapping[Statement, str]) -> list[render.Entry]:
    return [(HEADING, "\n".join(lines.values()))] if lines else []


def _line(statement: Statement, has_name: bool) -> str:
    record = statement.record
    text = (
        statement.text
        if statement.section == Section.PINNED
        else render.cut(statement.text, LONGEST_NOTE)
    )
    labels = [record.author if has_name else None, record.title]
    labelled = ": ".join([*map(render.name, filter(None, labels)), " ".join(text.split())])
    return f"{from_stored_time(record.at).date().isoformat()} {labelled}"


def _described(statement: Statement) -> ProfileLine:
    record = statement.record
    return ProfileLine(
        id=record.id,
        kind=record.kind,
        session=record.session,
        text=statement.text,
        title=record.title,
        author=record.author,
        at=from_stored_time(record.at),
        pinned=statement.section == Section.PINNED,
        sources=[source["id"] for source in record.details.get("sources", ())],
    )
