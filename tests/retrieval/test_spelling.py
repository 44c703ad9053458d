"""A query finds the scope's other spellings of its words, in every source of candidates."""

import time
from dataclasses import replace
from functools import partial

import pytest

from harkback import InvalidInputError, Ranking, Store
from harkback.indexes import indexer
from harkback.memory.hooks import prompt_context
from harkback.retrieval.candidates.cache import ScopeCache
from harkback.retrieval.pipeline import Pipeline
from harkback.retrieval.query import typos
from harkback.retrieval.request import LoadOptions, recall_request
from tests.support import WordEmbedder, texts

HASH = "3fa9cbe41d07a2b6c58e90f1d2c3b4a5968778ed"


class Scope:
    """The sessions under "app", searched by keyword through one source."""

    def __init__(self, store, is_cold):
        self.store, self._is_cold = store, is_cold

    def add(self, *texts):
        return [self.store.remember(text, session="app") for text in texts]

    def search(self, query, **options):
        request = recall_request(query, {"prefix": "app", "mode": "keyword", **options})
        pipeline = self.store._pipeline
        if self._is_cold:
            pipeline = Pipeline(pipeline.core, ScopeCache(pipeline.core), pipeline.embedder, None)
        return pipeline.search(request, LoadOptions(10, explain=True))

    def found(self, query, **options):
        return [hit.record.text for hit in self.search(query, **options).ranked]

    def exact(self, query):
        hits = self.search(query).ranked
        return {hit.record.text for hit in hits if "exact" in hit.explanation.adjustments}

    def corrected(self, query, **options):
        corrections = self.search(query, **options).request.corrections
        return {each.word: each.corrected for each in corrections}


@pytest.fixture(params=["in memory", "indexed", "hook"])
def scope(request, location, monkeypatch):
    index = "lancedb" if request.param == "indexed" else "auto"
    with Store(location, embedder=WordEmbedder(), index=index) as store:
        if request.param == "hook":
            monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 0)
        yield Scope(store, is_cold=request.param == "hook")


def test_a_misspelt_word_finds_the_word(scope):
    written = {
        "pennicilin": "penicillin",
        "perscribing": "prescribed",
        "vacaiton": "vacation",  # The typo changes the stem.
        "runnign": "ran",
        "Resturant": "restaurants",
        "wfie": "wife",
        "colour": "color",
        "kuberentes": "Kubernetes",
        "tesamorleins": "tesamorelin",  # The dictionary does not have these.
        "grafanna": "Grafana",
        "ozempik": "Ozempic",
        "Geburstag": "Geburtstag",
        "лекраство": "лекарство",
    }
    scope.add(*written.values())
    assert {typo: scope.found(typo) for typo in written} == {
        typo: [word] for typo, word in written.items()
    }
    assert scope.corrected("who is perscribing pennicilin, or ozempik?") == {
        "perscribing": "prescribing",
        "pennicilin": "penicillin",
        "ozempik": "ozempic",
    }


def test_real_words_codes_and_distant_words_are_not_corrected(scope):
    scope.add("subset desert trial Mario penicillin reds cat 4417 sha256 invoice open backed")
    queries = (
        "sunset dessert trail Maria benicillin pencilinn redos cta 4471 sha265 invoice2 "
        "PENICILIN `invocie` invocie.py --invocie invocie() invocie_id inVocie openxl backend"
    )
    assert [query for query in queries.split() if scope.found(query)] == []
    assert scope.found("invocie") != []


def test_a_word_that_the_scope_has_is_never_corrected(scope):
    scope.add("penicillin")
    assert scope.found("penicilin") == ["penicillin"]
    message = scope.store.session("app/chat").add("penicilin")
    assert scope.found("penicilin") == ["penicilin"]
    assert scope.found("penicilin", kind="memory") == []
    scope.store.forget(message.id)
    assert scope.found("penicilin") == ["penicillin"]


def test_an_author_is_not_corrected(scope):
    scope.add("Torvald called")
    assert scope.corrected("Thorvald") == {"Thorvald": "torvald"}
    scope.store.session("app/chat").add("hello", author="Thorvald Berg")
    assert scope.corrected("Thorvald") == {}


def test_words_that_the_scope_cannot_see_have_no_influence(scope):
    store, hidden = scope.store, f"grafanna grafannas penicillin v2.7.1 {HASH} ܫܠܵܡܵܐ"
    store.remember(hidden, session="other")
    store.remember(f"{hidden} expired", session="app", expires_at="2020-01-01")
    store.remember(f"{hidden} replaced", session="app", key="k")
    (forgotten,) = scope.add(f"{hidden} forgotten")
    queries = ("pennicilin", "2.7.1", HASH[:7], "ܫܠܡܐ")
    assert all(scope.search(query).request.readings != ({},) for query in queries)
    store.remember("grafana", session="app", key="k")
    store.forget(forgotten.id)
    assert all(scope.search(query).request.readings == ({},) for query in queries)
    assert scope.corrected("grafanna") == {"grafanna": "grafana"}


def test_a_word_written_after_a_recall_is_found_by_its_misspelling(scope):
    scope.add("gravel")
    assert scope.found("grafanna") == []
    scope.add("grafana")
    assert scope.found("grafanna") == ["grafana"]


def test_equally_near_words_are_all_found_and_a_misspelt_stop_word_is_dropped(scope):
    scope.add("batter", "butter", "what now")
    assert sorted(scope.found("bxtter")) == ["batter", "butter"]
    assert scope.search("waht butter").request.terms == ["butter"]
    assert scope.found("waht") == []


def test_a_version_is_an_exact_match_with_or_without_its_v(scope):
    scope.add("Pinned v2.7.1.", "Pinned 3.0.4-rc1", "Pinned 2.7.2", "2 7 1", "Pinned 12.7.1")
    assert scope.exact("what broke in 2.7.1?") == {"Pinned v2.7.1."}
    assert scope.exact("what broke in V3.0.4-rc1?") == {"Pinned 3.0.4-rc1"}
    assert scope.exact("compare 2.7.1 with 2.7.2") == {"Pinned v2.7.1.", "Pinned 2.7.2"}
    scope.add("Left 2.7.1")
    for query in ("why 2.7.1 broke", "why v2.7.1 broke"):
        assert scope.exact(query) == {"Pinned v2.7.1.", "Left 2.7.1"}


def test_a_short_hash_and_the_full_one_are_exact_matches(scope):
    full, short, _ = texts(scope.add(f"Reverted {HASH}", "Merged 12abcde", "Merged 3fa9cbf0"))
    for length in (7, 8, 12, 39):
        assert scope.exact(f"who wrote {HASH[:length].upper()}?") == {full}
    assert scope.found(HASH[:6]) == []
    assert scope.exact(f"who wrote 12abcde{HASH[7:]}?") == {short}
    (both,) = texts(scope.add(f"Tagged {HASH[:7]}"))
    assert scope.exact(f"who wrote {HASH[:7]}") == scope.exact(f"who wrote {HASH}") == {full, both}


def test_a_noun_and_its_adjective_find_each_other(scope):
    allergic, strategy = "allergic to wasps", "our pricing strategy"
    scope.add(allergic, strategy, "a terrific safety factor")
    assert scope.found("any allergies?") == scope.found("allergy") == [allergic]
    assert scope.found("strategic") == [strategy]
    assert scope.found("factory") == scope.found("terrify") == []


def test_a_number_is_no_prefix_of_a_number(scope):
    scope.add("Order 123456789", f"Commit 7654321{HASH[7:]}")
    assert scope.found("1234567") == scope.found("1234567890") == []
    assert len(scope.found("7654321")) == 1


MARKED = {
    "שָׁלוֹם": "שלום",
    "בְּרֵאשִׁ֖ית": "בראשית",
    "ٱلرَّحْمَٰنِ": "الرحمن",
    "عَلَيْهِمْۖ": "عليهم",
    "ܫܠܵܡܵܐ": "ܫܠܡܐ",
    "молоко́": "молоко",
    "бг҃ъ": "бгъ",
    "ἀρχῇ": "αρχη",
    "ज़रूर": "जरूर",
    "ਖ਼ਬਰ": "ਖਬਰ",
}


@pytest.mark.parametrize("stored", [MARKED.keys(), MARKED.values(), [*MARKED, *MARKED.values()]])
def test_optional_marks_do_not_block_a_match(scope, stored):
    scope.store.session("app").add_many({"text": text} for text in stored)
    for forms in MARKED.items():
        # Church Slavonic is too rare to search a scope for it at each Russian word that it has.
        for query in forms[:1] if forms[1] == "бгъ" and len(stored) > len(MARKED) else forms:
            assert set(scope.found(query)) == set(forms) & set(stored)


def test_marks_that_make_another_letter_stay(scope):
    scope.add("काम", "ガス", "ป่า", "বড়")
    assert [query for query in ("कम", "カス", "ปา", "বড") if scope.found(query)] == []


def test_an_accented_word_is_not_the_stop_word(scope):
    (tea,) = texts(scope.add("Ce matin, comme chaque matin depuis des années, un Thé sans sucre"))
    scope.store.session("app/chat").add_many({"text": f"the the {n}"} for n in range(300))
    assert scope.found("thé") == scope.found("the\u0301") == scope.found("du thé ?") == [tea]
    assert scope.search("un thé à emporter").request.terms == ["un", "the", "emport"]


def test_context_and_snippets_use_the_corrected_word(any_store):
    filler = "Nothing of note happened on that day. " * 12
    any_store.remember(f"{filler}She reacts to penicillin. {filler}", session="app")
    assert "penicillin" in any_store.recall("pennicilin", mode="keyword")[0].snippet
    assert "penicillin" in any_store.context("pennicilin", mode="keyword", max_tokens=120)
    soon = time.monotonic() + 60
    assert "penicillin" in prompt_context(any_store, "pennicilin?", ["app"], "", deadline=soon)[0]


def test_a_query_without_a_misspelling_compares_no_words(scope, monkeypatch):
    scope.add("grafana at sunrise")
    monkeypatch.delattr(typos, "near_spellings")
    assert scope.found("Is grafana up at sunset?") == ["grafana at sunrise"]


def test_plain_ranking_corrects_nothing(store):
    store.remember(f"penicillin {HASH}")
    released = ("neighbours", "sessions", "roles", "authors", "dates", "exact", "repeats")
    all_off = Ranking(**dict.fromkeys(released, False))
    assert all_off == Ranking.plain()
    for query in ("pennicilin", HASH[:7]):
        recall = partial(store.recall, query, mode="keyword")
        assert recall(ranking=all_off) == recall(ranking=Ranking(spelling=False)) == []
        assert recall(ranking=Ranking(exact=False)) != []
        assert recall(ranking=replace(all_off, spelling=True)) != []
    with pytest.raises(InvalidInputError, match="spelling"):
        Ranking(spelling="off")
