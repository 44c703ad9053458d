"""Pack hits into a block for a prompt, within a budget of tokens."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harkback.core.tokens import fitted
from harkback.indexes.text.passages import searched_text
from harkback.retrieval.context.render import Quote, render_passages
from harkback.retrieval.request import Request
from harkback.retrieval.results import RankedRecord
from harkback.retrieval.snippets import snippet
from harkback.storage import RecordRow

_HIT_LENGTH = 1000
_NEIGHBOUR_LENGTH = 240
NEIGHBOURS = 4
_BURST_LENGTH = 60
_SHORTEST_USEFUL = 40
# The best hits get their neighbours before the weaker hits get a place at all.
_HITS_BEFORE_NEIGHBOURS = 3


class _Wanted(NamedTuple):
    record: RecordRow
    around: tuple[int, int]
    length: int
    anchor: str = ""
    """For a neighbour, the id of the record that it continues."""


def pack(
    hits: Sequence[RankedRecord], request: Request, fits: Callable[[str], bool]
) -> tuple[str, list[str]]:
    """Return the block, or "" if not even one hit fits, and the ids of the records in it."""
    quotes: dict[str, Quote] = {}
    terms, zone = request.terms, request.now.tzinfo
    for record, chunk, length, anchor in _by_priority(hits):
        if record.id in quotes or (anchor and anchor not in quotes):
            continue

        def fits_too(text: str, record: RecordRow = record) -> bool:
            return fits(render_passages(_passages([*quotes.values(), Quote(record, text)]), zone))

        def cut(size: int, record: RecordRow = record, chunk: tuple[int, int] = chunk) -> str:
            return snippet(searched_text(record), chunk, terms, size)

        # A hit is shortened until it fits. A neighbour that does not fit is left out.
        text = fitted(cut, length, fits_too) if not anchor else cut(length) * fits_too(cut(length))
        if text and len(text) >= min(len(record.text), _SHORTEST_USEFUL):
            quotes[record.id] = Quote(record, text)
        elif not anchor and quotes:
            break
    if not quotes:
        return "", []
    passages = _passages(list(quotes.values()))
    return render_passages(passages, zone), [quote.record.id for run in passages for quote in run]


def _by_priority(hits: Sequence[RankedRecord]) -> list[_Wanted]:
    hit_ids = {hit.record.id for hit in hits}
    wanted = []
    for group in (hits[:_HITS_BEFORE_NEIGHBOURS], hits[_HITS_BEFORE_NEIGHBOURS:]):
        wanted += [_Wanted(hit.record, hit.chunk, _HIT_LENGTH) for hit in group]
        for hit in group:
            around = (
                *_beside(hit, hit.after, is_after=True),
                *_beside(hit, hit.before, is_after=False),
            )
            wanted += [each for each in around if each.record.id not in hit_ids]
    return wanted


def _beside(hit: RankedRecord, run: Sequence[RecordRow], *, is_after: bool) -> Iterator[_Wanted]:
    """Yield one neighbour, or more where people write in bursts of a few words."""
    anchor, length = hit.record.id, 0
    for record in run:
        # What matters of the turn before is its end, and of the turn after its start.
        place = 0 if is_after else len(record.text)
        yield _Wanted(record, (place, place), _NEIGHBOUR_LENGTH, anchor)
        anchor, length = record.id, length + len(record.text)
        if length >= _BURST_LENGTH:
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
