"""Find the later statements that replace, correct or retract the best records of a shortlist."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.english import NEGATIONS, STOP_WORDS
from harkback.indexes.vector.cosine import products
from harkback.retrieval.networks import Inputs
from harkback.retrieval.ranking.shortlist import Shortlist, directions
from harkback.retrieval.ranking.signals import can_probe

# Each record is paired with this many of the later ones that are most like it and the query.
_PAIRS_PER_RECORD = 6
_DAY = 86_400e6
_COMMON = frozenset(index_terms(" ".join(STOP_WORDS)))
# Each class is a signal, so a change here needs a new fit.
_WORD_CLASSES = {
    name: frozenset(index_terms(words))
    for name, words in {
        "change": "switched moved changed replaced swapped migrated upgraded raised lowered "
        "rescheduled renamed bumped instead",
        "end": "anymore longer stopped quit dropped removed cancelled sold left",
        "correction": "actually turns wrong correction scratch mistake mistaken misread sorry real",
        "present": "now new since",
        "negation": NEGATIONS,
        "first_person": "i my we our",
    }.items()
}


class Pairs(NamedTuple):
    """Places in the shortlist, and what the replacement network reads about each pair."""

    earlier: Integers
    later: Integers
    inputs: Inputs


def pairs(shortlist: Shortlist, places: Integers) -> Pairs | None:
    """Pair the records at these places with the later ones that might replace them."""
    first = shortlist.first_stage
    candidates, request, pool = first.candidates, first.request, first.candidates.pool
    if shortlist.centred is None or pool.vectors is None or not len(places):
        return None
    records, vectors = pool.records[shortlist.rows], pool.vectors[shortlist.chunks]
    centred = shortlist.centred[shortlist.rows]
    from_mean = directions(vectors, candidates.mean.vector)
    likeness = products(from_mean, from_mean[places].T).T
    order = np.lexsort((records["version"], records["at"])).argsort()
    # What one person says of themselves does not replace what another said.
    authors = records["author"]
    anonymous = authors == pool.authors.get(None)
    may_replace = (
        (order > order[places, None])
        & ((authors == authors[places, None]) | anonymous | anonymous[places, None])
        & (records["fingerprint"] != records["fingerprint"][places, None])
        & pool.chunks["embedded"][shortlist.chunks]
    )
    fit = np.where(may_replace, likeness + 0.7 * centred, -np.inf)
    likeliest = np.argsort(-fit, axis=1, kind="stable")[:, :_PAIRS_PER_RECORD]
    which, rank = np.nonzero(np.take_along_axis(may_replace, likeliest, axis=1))
    if not len(which):
        return None
    earlier, later = places[which], likeliest[which, rank]
    old, new = records[earlier], records[later]
    from_centre = directions(vectors[[earlier, later],], request.centre)
    signals: dict[str, ArrayLike] = {
        "pair.likeness": likeness[which, later],
        "pair.absolute": np.vecdot(*from_centre),
        "pair.rank": np.log1p(rank),
        "pair.lag": fit[which, likeliest[which, 0]] - fit[which, later],
        "pair.days": np.log1p(np.minimum((new["at"] - old["at"]) / _DAY, 30)),
        "pair.same_session": old["segment"] == new["segment"],
        "pair.adjacent": old["next"] == shortlist.rows[later],
        "pair.scope": np.log(len(records)),
        **_word_signals(shortlist, earlier, later),
    }
    for side, at in (("earlier", earlier), ("later", later)):
        signals |= {
            f"{side}.centred": centred[at],
            f"{side}.promise": shortlist.promise[at] / shortlist.promise[0],
            f"{side}.machine": records["by_machine"][at],
            f"{side}.memory": records["is_memory"][at],
            f"{side}.question": records["is_question"][at],
            f"{side}.length": np.log1p(records["length"][at].clip(max=2000)),
        }
    if not can_probe(request):
        return Pairs(earlier, later, Inputs(len(later), signals))
    probed = {"old": vectors[earlier] - request.centre, "new": vectors[later] - request.centre}
    return Pairs(earlier, later, Inputs(len(later), signals | {"probe.on": 1}, probed))


def _word_signals(shortlist: Shortlist, earlier: Integers, later: Integers) -> dict[str, Floats]:
    first = shortlist.first_stage
    places = list({*earlier.tolist(), *later.tolist()})
    texts = first.candidates.terms_of(shortlist.chunks[places].tolist())
    terms = {place: frozenset(text.split()) for place, text in zip(places, texts, strict=True)}
    content = {place: its_terms - _COMMON for place, its_terms in terms.items()}
    classes = {
        place: [not members.isdisjoint(its_terms) for members in _WORD_CLASSES.values()]
        for place, its_terms in terms.items()
    }
    asked, rows = frozenset(first.request.terms), []
    for old, new in zip(earlier.tolist(), later.tolist(), strict=True):
        shared = content[old] & content[new]
        overlap = len(shared) / max(min(len(content[old]), len(content[new])), 1)
        counts = min(len(shared), 5), len(shared & asked) > 0, len(content[new] & asked) > 0
        rows.append((overlap, *counts, *classes[old], *classes[new]))
    names = ["pair.overlap", "pair.shared", "pair.shared_with_query", "later.has_query_term"]
    names += [f"{side}.{name}" for side in ("earlier", "later") for name in _WORD_CLASSES]
    return dict(zip(names, np.array(rows, np.float32).T, strict=True))
