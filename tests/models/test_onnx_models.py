"""The default models for real: first use, no network, and what they recall."""

import http.server
import json
import os
import shutil
import threading

import numpy as np
import pytest

from harkback import Store
from harkback.models import checkpoint
from harkback.models.loading import load_embedder
from harkback.models.spec import DEFAULT_EMBEDDER, JUDGE, ModelSpec
from tests.support import MULTILINGUAL, output_of, python, texts

FACTS = {
    "what can't she eat?": "I'm allergic to peanuts.",
    "which pet do I have?": "My beagle turned three on Sunday.",
    "what vehicle do I own?": "I drive an old blue hatchback.",
    "which database did we pick?": "We went with PostgreSQL for the orders service.",
    "where does my sibling live?": "My brother moved to Leeds.",
}

USE_THE_MODELS = """
    import json, sys
    from harkback import Store

    with Store(sys.argv[1]) as store:
        store.session("s").add_many([{"text": "I'm allergic to peanuts."}, {"text": "It rains."}])
        hits = store.recall("peanuts", rerank=len(sys.argv) > 2)
        loaded = sorted({"torch", "lancedb", "huggingface_hub", "onnx"} & set(sys.modules))
        print(json.dumps({"loaded": loaded, **hits.to_dict(), **store.stats().to_dict()}))
"""


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(ModelSpec(DEFAULT_EMBEDDER))


@pytest.fixture
def broken_hub(tmp_path):
    """An environment with no downloaded files, whose hub counts requests and serves none."""
    requests = []

    class Refuse(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(403)

        do_HEAD = do_GET  # noqa: N815

    with http.server.HTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        yield os.environ | hub | {"HF_HUB_CACHE": str(tmp_path / "empty")}, requests
        server.shutdown()


def test_paraphrases_are_recalled_and_other_subjects_get_no_context(folder):
    with Store(folder) as store:
        for fact in FACTS.values():
            store.remember(fact)
        for question, fact in FACTS.items():
            for rerank in (False, True):
                hits = store.recall(question, k=1, rerank=rerank)
                assert (texts(hits), hits.notes) == ([fact], [])
        # A distant paraphrase in a tiny store is the hardest case for the relevance bar.
        assert sum(fact in store.context(question) for question, fact in FACTS.items()) >= 4
        for other in [
            "explain quantum chromodynamics",
            "who won the 1998 world cup?",
            "thanks, go on",
        ]:
            assert store.context(other) == ""


def test_the_newer_variant_wins_unless_the_meaning_picks_the_older(folder):
    with Store(folder) as store:
        store.session("new").add("I bought a hammer at the market", at="2024-01-01")
        store.session("old").add("I bought a mango at the market", at="2022-01-01")
        assert "hammer" in store.recall("what did I buy?")[0].text
        assert "mango" in store.recall("what fruit did I buy?")[0].text


def test_a_vector_does_not_depend_on_its_batch(embedder):
    batch = embedder.embed_documents(["short", "a much longer text " * 20])
    assert np.array_equal(batch[0], embedder.embed_documents(["short"])[0])


def test_text_past_the_models_window_still_counts(embedder):
    start = "and so on " * 175
    plain, ending = embedder.embed_documents([start, start + "The volcano erupted. " * 20])
    query = embedder.embed_query("volcano")
    assert ending @ query > plain @ query + 0.01


def test_two_first_uses_at_once_prepare_one_model_then_need_no_network(tmp_path, broken_hub):
    offline, requests = broken_hub
    models = {"HARKBACK_MODELS": str(tmp_path / "models")}
    first_uses = [
        python(USE_THE_MODELS, tmp_path / f"s{n}", env=os.environ | models) for n in range(2)
    ]
    results = [json.loads(output_of(process)) for process in first_uses]
    assert [(result["vectors"], result["notes"]) for result in results] == [(2, [])] * 2
    assert sum("onnx" in result["loaded"] for result in results) == 1
    assert len(results[0]["revision"]) == 40

    fetch = "from harkback.interfaces.cli import main; main()"
    fetched = json.loads(
        output_of(python(fetch, "models", "fetch", "--json", env=os.environ | models))
    )
    assert fetched["embedder"] == f"{DEFAULT_EMBEDDER}@{results[0]['revision']}"
    for store in ("s0", "new"):
        later = json.loads(
            output_of(python(USE_THE_MODELS, tmp_path / store, "rerank", env=offline | models))
        )
        assert (later["notes"], later["loaded"], later["pending_vectors"]) == ([], [], 0)
    assert fetched["judge"].startswith(f"{JUDGE}@")
    arguments = ["context", "peanuts", "--json", "--store", tmp_path / "new"]
    block = json.loads(output_of(python(fetch, *arguments, env=offline | models)))
    assert ("peanuts" in block["text"], block["notes"]) == (True, [])
    assert requests == []


def test_with_no_model_to_be_had_writes_succeed_and_recall_says_keywords(
    folder, tmp_path, broken_hub
):
    offline, requests = broken_hub
    offline["HARKBACK_MODELS"] = str(tmp_path / "none")
    result = json.loads(output_of(python(USE_THE_MODELS, folder, "rerank", env=offline)))
    assert [hit["text"] for hit in result["hits"]] == ["I'm allergic to peanuts."]
    keywords, reranking = result["notes"]
    assert "keywords only" in keywords
    assert "harkback models fetch" in keywords
    assert "not reranked" in reranking
    assert len([path for path in requests if "e5-small" in path]) == 1, "a failure is remembered"
    with Store(folder) as store:
        assert (store.stats().pending_vectors, store.optimize().vectors) == (2, 2)


def test_a_model_in_a_folder_is_known_by_its_weights(folder, tmp_path, monkeypatch):
    source, _ = checkpoint.locate(ModelSpec(DEFAULT_EMBEDDER), scorer=False)
    copy = shutil.copytree(source, tmp_path / "e5-small-v2")
    monkeypatch.setenv("HARKBACK_MODELS", str(tmp_path / "models"))
    with Store(folder, embedder=copy) as store:
        store.remember("I'm allergic to peanuts.")
        before = store.stats()
    with (copy / checkpoint.WEIGHTS).open("r+b") as weights:
        weights.seek(-4, os.SEEK_END)
        weights.write(bytes(4))
    with Store(folder) as store:
        assert "harkback reindex" in store.recall("food").notes[0]
        assert store.reindex(copy).revision != before.revision
        hits = store.recall("food")
        assert (len(hits), hits.notes) == (1, [])


@pytest.mark.slow
def test_the_multilingual_model_recalls_across_languages(folder):
    said = {
        "What food must I avoid?": "Soy alérgica a los cacahuetes.",
        "Où habite mon frère ?": "我哥哥住在上海。",
        "我什么时候去看牙医？": "Mein Zahnarzttermin ist am Dienstag.",
    }
    with Store(folder, embedder=MULTILINGUAL) as store:
        for text in said.values():
            store.remember(text)
        for question, text in said.items():
            hits = store.recall(question, k=1)
            assert (texts(hits), hits.notes) == ([text], [])
