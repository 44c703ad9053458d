"""Build a block for a prompt: recall, drop what is not likely to help, and pack the rest."""

from collections.abc import Callable
from dataclasses import replace

from harkback.core import validation
from harkback.core.state import Core
from harkback.core.tokens import fitted
from harkback.errors import InvalidInputError, ModelError, shown
from harkback.models.protocols import Embedder
from harkback.models.spec import DEFAULT_EMBEDDER
from harkback.retrieval.context import judge
from harkback.retrieval.context.block import Budget, Context
from harkback.retrieval.context.packing import NEIGHBOURS, pack
from harkback.retrieval.context.profile import PackedProfile, Profiles
from harkback.retrieval.context.recaps import recent_chats, resumes_the_last_chat
from harkback.retrieval.context.relevance import SURE, relevance, worth_quoting
from harkback.retrieval.context.render import Quote, render_block
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.query import wording
from harkback.retrieval.request import LoadOptions, Request
from harkback.retrieval.results import RankedRecord, SearchResult

# A fixed share, so that the block starts with the same text whatever the query.
_PROFILE_SHARE = 0.625
_TOKENS_PER_HIT = 50
_MOST_HITS = 100
_RECAP_LENGTH = 1000
_WRONG_LANGUAGE = (
    f"The query does not seem to be in English, the only language that {DEFAULT_EMBEDDER} fits, "
    "so the block may be off the subject. `harkback reindex` changes to a multilingual model."
)


def build_context(
    pipeline: Pipeline,
    request: Request,
    load_judge: Callable[[], Embedder],
    profiles: Profiles,
    budget: Budget,
    *,
    min_relevance: float = 1.0,
    profile: bool | None = None,
) -> Context:
    if not isinstance(min_relevance, int | float) or not min_relevance >= 0:
        raise InvalidInputError(f"min_relevance is {shown(min_relevance)}. Use 0 or more.")
    core, packed = pipeline.core, PackedProfile()
    if profile is None or validation.flag(profile, "profile"):
        asks = [*map(wording.asks_for_the_profile, wording.sentences(request.query))]
        if all(asks) and (whole := profiles.block(request.scope, request.filters, budget)):
            return _context(whole, whole.ids, whole.notes, SURE)
        if profile or any(asks):
            share = budget.share(_PROFILE_SHARE)
            packed = profiles.packed(request.scope, request.filters, share)
    if resumes_the_last_chat(request) and (recap := _last_chat(core, request, packed, budget)):
        return recap
    k = min(max(budget.tokens // _TOKENS_PER_HIT, judge.HITS), _MOST_HITS)
    load = LoadOptions(k, neighbours=NEIGHBOURS)
    result = pipeline.search(replace(request, k=k, is_for_context=True), load)
    hits = _without_copies(_judged(result, load_judge))
    relevant = worth_quoting(hits, min_relevance)
    text, ids = pack(relevant, request.now.tzinfo, budget.fits, packed)
    if relevant and not text:
        result.notes.append(f"Something is relevant, but does not fit in {budget.tokens} tokens.")
    return _context(text, ids, [*packed.notes, *result.notes], relevance(hits))


def _last_chat(
    core: Core, request: Request, profile: PackedProfile, budget: Budget
) -> Context | None:
    with core.reading() as (tx, space):
        visible = request.resolved(tx, space).conditions(space)
        chat = next(recent_chats(tx, space, request.scope, visible), None)
    if chat is None:
        return None
    rests = ((part, profile.rest_of(Quote(part.record, part.text))) for part in chat.parts)
    chat = chat._replace(parts=[part._replace(text=rest.text) for part, rest in rests if rest])

    def block(length: int) -> str:
        return render_block([*profile.entries, *chat.entries(length)])

    if not (chat.parts and (text := fitted(block, _RECAP_LENGTH, budget.fits))):
        return None
    quoted = (part.record.id for part in chat.parts if f"\n[{part.record.id}] " in text)
    return _context(text, [*dict.fromkeys([*profile.ids, *quoted])], [*profile.notes], SURE)


def _context(text: str, ids: list[str], notes: list[str], relevance: float) -> Context:
    block = Context(text)
    block.ids, block.notes, block.relevance = ids, notes, relevance
    return block


def _judged(result: SearchResult, load_judge: Callable[[], Embedder]) -> list[RankedRecord]:
    """Return the hits with the best estimate of their confidence that there is a model for."""
    request, hits = result.request, result.ranked
    if wording.is_pleasantry(request.query):
        return [hit.with_confidence(0.0) for hit in hits]
    if request.vector is not None and request.centre is None:
        result.notes.append("Relevance is less sure, since the embedder failed on sample texts.")
    if hits and request.has_default_embedder:
        if wording.is_foreign(request.query):
            result.notes.append(_WRONG_LANGUAGE)
            return hits
        try:
            return judge.judged(hits, load_judge)
        except ModelError as error:
            result.notes.append(f"Relevance was judged without the second model. {error}")
    return hits


def _without_copies(hits: list[RankedRecord]) -> list[RankedRecord]:
    """Drop exact copies, except of short replies such as "yes", whose meaning differs each time."""
    first: dict[object, RankedRecord] = {}
    for hit in hits:
        is_copyable = hit.candidate.holds_query_term
        first.setdefault(
            (hit.record.author, hit.record.text) if is_copyable else hit.record.id, hit
        )
    return list(first.values())
