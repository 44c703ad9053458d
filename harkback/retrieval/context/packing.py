"""Pack hits into a block for a prompt, within a budget of tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import tzinfo

from harkback.core.tokens import fitted
from harkback.indexes.text.analysis import query_terms
from harkback.indexes.text.passages import searched_text
from harkback.retrieval.context.profile import PackedProfile
from harkback.retrieval.context.render import Quote, passage_entries, render_block
from harkback.retrieval.results import RankedRecord
from harkback.retrieval.snippets import snippet
from harkback.storage import RecordRow

NEIGHBOURS = 4
_HIT_LENGTH = 1000
# Tool output, and a hit below this confidence, are cut shorter to leave room for other hits.
_DOUBTFUL = 0.3
_SHORT_HIT_LENGTH = 400
_NEIGHBOUR_LENGTH = 240
# Below this length a message seldom stands alone, and below half of it, it is part of a burst.
_SHORT = 40
_MAX_TERMS_OF_A_FRAGMENT = 3
_SHORT_QUESTION = 120
_SHORTEST_USEFUL = 40
_HITS_WITH_NEIGHBOURS = 3


def pack(
    hits: Sequence[RankedRecord],
    zone: tzinfo | None,
    fits: Callable[[str], bool],
    profile: PackedProfile,
) -> tuple[str, list[str]]:
    """Return the block, or "" if it would hold nothing, and the ids of the records in it.

    What the profile leaves goes to the hits first, then to ids and sessions' names, then to other
    neighbours.
    """
    outdated = {id: facts for hit in hits for id, facts in hit.outdated.items()}
    block = _Block(zone, fits, profile, outdated)
    for number, hit in enumerate(hits):
        is_doubtful = number and hit.candidate.confidence < _DOUBTFUL
        is_cut = is_doubtful or hit.record.role == "tool"
        if block.add_hit(hit, _SHORT_HIT_LENGTH if is_cut else _HIT_LENGTH):
            if number < _HITS_WITH_NEIGHBOURS and not is_doubtful:
                block.add_run(_completion(hit))
            for guess in hit.perhaps_replaced_by:
                block.add_hit(guess, _SHORT_HIT_LENGTH)
        elif not (hit.replaced_by and block.quotes):
            break
    if not block.quotes:
        return render_block(profile.entries), profile.ids
    block.has_labels = fits(block.text(has_labels=True))
    if hits[0].record.id in block.quotes and _is_fragment(hits[0].record):
        block.add_run(_beside(hits[0].after, is_after=True))
        block.add_run(_beside(hits[0].before, is_after=False))
    ids = [*profile.ids, *(quote.record.id for run in block.passages() for quote in run)]
    return block.text(has_labels=block.has_labels), list(dict.fromkeys(ids))


class _Block:
    def __init__(
        self,
        zone: tzinfo | None,
        fits: Callable[[str], bool],
        profile: PackedProfile,
        outdated: Mapping[str, Sequence[RecordRow]],
    ) -> None:
        self._zone, self._fits, self._profile, self._outdated = zone, fits, profile, outdated
        self.quotes: dict[str, Quote] = {}
        self.has_labels = False

    def passages(self, *more: Quote) -> list[list[Quote]]:
        """Return what is quoted, less what the profile has, plus what outdates any of it."""
        quotes = {quote.record.id: quote for quote in (*self.quotes.values(), *more)}
        for fact in [fact for id in quotes for fact in self._outdated.get(id, ())]:
            quotes.setdefault(
                fact.id, Quote(fact, snippet(fact.text, (0, 0), (), _SHORT_HIT_LENGTH))
            )
        return _passages(list(filter(None, map(self._profile.rest_of, quotes.values()))))

    def text(self, *more: Quote, has_labels: bool) -> str:
        entries = passage_entries(
            self.passages(*more), self._zone, has_labels=has_labels, outdated=self._outdated
        )
        return render_block([*self._profile.entries, *entries])

    def add_hit(self, hit: RankedRecord, length: int) -> bool:
        """Quote a hit, shortened until it fits, but only with all that likely replaces it."""
        before = dict(self.quotes)
        if all(self._add(each, length) for each in (*hit.replaced_by, hit)):
            for each in hit.replaced_by:
                # It had first claim on the room, but comes first only if ranking put it there.
                if each.score < hit.score and each.record.id not in before:
                    self.quotes[each.record.id] = self.quotes.pop(each.record.id)
            return True
        self.quotes = before
        return False

    def add_run(self, neighbours: Iterator[Quote]) -> None:
        for quote in neighbours:
            if quote.record.id not in self.quotes:
                if not self._has_room_for(quote):
                    return
                self.quotes[quote.record.id] = quote

    def _add(self, hit: RankedRecord, length: int) -> bool:
        record = hit.record
        quoted = self.quotes.get(record.id)
        if quoted and len(quoted.text) >= len(hit.excerpt(length)):
            return True
        self.quotes.pop(record.id, None)  # It was cut shorter, as another hit's neighbour.
        text = fitted(hit.excerpt, length, lambda text: self._has_room_for(Quote(record, text)))
        self.quotes[record.id] = Quote(record, text)
        return bool(text) and len(text) >= min(len(record.text), _SHORTEST_USEFUL)

    def _has_room_for(self, quote: Quote) -> bool:
        return self._fits(self.text(quote, has_labels=self.has_labels))


def _completion(hit: RankedRecord) -> Iterator[Quote]:
    """Yield what a hit makes no sense without: a question's answer, or a short reply's question."""
    if _is_question(hit.record) and len(hit.record.text) < _SHORT_QUESTION:
        yield from _beside(hit.after, is_after=True)
    elif _is_fragment(hit.record) and hit.before and _is_question(hit.before[0]):
        yield from _beside(hit.before[:1], is_after=False)


def _is_fragment(record: RecordRow) -> bool:
    return len(record.text) < _SHORT and len(query_terms(record.text)) <= _MAX_TERMS_OF_A_FRAGMENT


def _is_question(record: RecordRow) -> bool:
    return record.text.rstrip().endswith(("?", "？"))


def _beside(run: Sequence[RecordRow], *, is_after: bool) -> Iterator[Quote]:
    """Yield one neighbour, or more where people write in bursts of a few words."""
    for record in run:
        # What matters of the turn before is its end, and of the turn after its start.
        place = 0 if is_after else len(record.text)
        yield Quote(record, snippet(searched_text(record), (place, place), (), _NEIGHBOUR_LENGTH))
        if 2 * len(record.text) >= _SHORT:
            return


def _passages(quotes: Sequence[Quote]) -> list[list[Quote]]:
    """Group quotes into runs of consecutive messages, with the most relevant run first."""
    runs: list[list[Quote]] = []
    for quote in sorted(quotes, key=lambda q: (q.record.session, q.record.kind, q.record.position)):
        if runs and _follows(runs[-1][-1].record, quote.record):
            runs[-1].append(quote)
        else:
            runs.append([quote])
    priority = {quote.record.id: number for number, quote in enumerate(quotes)}
    return sorted(runs, key=lambda run: min(priority[quote.record.id] for quote in run))


def _follows(first: RecordRow, second: RecordRow) -> bool:
    same_thread = first.session == second.session and first.kind == second.kind == "message"
    return same_thread and second.position == first.position + 1
