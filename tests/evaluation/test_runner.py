import pytest

from harkback import HarkbackError, Store
from harkback.core.tokens import estimate_tokens
from harkback.evaluation import model_pool, progress, runner
from harkback.evaluation.baseline import Baseline
from harkback.evaluation.benchmark import Question, Turn
from harkback.evaluation.datasets.locomo import load_locomo
from harkback.evaluation.datasets.longmemeval import load_longmemeval
from harkback.evaluation.search import RankedRecord, ask
from harkback.evaluation.systems import parse_systems
from harkback.evaluation.vector_cache import CachedEmbedder
from tests.evaluation import samples
from tests.support import WordEmbedder


@pytest.fixture
def run(models, locomo_file, tmp_path):
    def run(*systems, benchmark=None, k=10):
        benchmark = benchmark or load_locomo(locomo_file)
        return runner.run_benchmark(benchmark, parse_systems(systems), k=k, cache=tmp_path / "c")

    return run


def test_sessions_are_ranked_past_k_but_only_k_records_are_charged():
    records = [RankedRecord(f"r{n}", f"s{n // 25}", "some words") for n in range(500)]
    depths = []

    def search(question, k):
        depths.append(k)
        return records[:k]

    answer = ask(search, Question("q", "query", "any", {"session": {"s1": 1}}), 3)

    assert answer.rankings == {"record": ["r0", "r1", "r2"], "session": ["s0", "s1", "s2"]}
    assert answer.tokens == 3 * estimate_tokens("some words")
    assert depths == [3, 12, 48, 192]

    ask(search, Question("q", "query", "any", {"record": {"r1": 1}}), 4)
    assert depths[4:] == [4]


def test_the_baseline_fuses_split_words_with_the_best_chunk():
    class Scripted:
        def embed_documents(self, texts):
            return [[9.0, 0.0] if "near" in t else [1.0, 1.0 + ("far" in t)] for t in texts]

        def embed_query(self, text):
            return [1.0, 0.0]

    texts = ["Plums, far", "far PLUMS", "far " * 600 + "near", "other", "far too"]
    baseline = Baseline([Turn(str(n), text) for n, text in enumerate(texts)], Scripted())

    # Only turn 1 has the word as split, and two legs beat one. The rest follow by cosine.
    assert baseline.search("plums", 4) == [1, 2, 3, 0]


def test_labels_never_reach_the_store(run, tmp_path, monkeypatch):
    seen = []

    class Watched(Store):
        def recall(self, query, **arguments):
            seen.append(hits := super().recall(query, **arguments))
            return hits

    monkeypatch.setattr(runner, "Store", Watched)
    path = samples.write_json(tmp_path / "s.json", samples.longmemeval()[:1])

    [vector] = run("vector", benchmark=load_longmemeval(path))

    assert vector.answers[0].rankings["session"] == ["answer_1", "filler"]
    assert len(seen[-1]) == 4
    assert all("answer" not in repr(hit) and not hit.metadata for hit in seen[-1])


def test_a_stopped_run_resumes_and_nothing_is_embedded_twice(run, models, monkeypatch):
    embed = models.embed_documents

    def stop_at_the_third_batch(texts):
        if len(models.embedded) == 4:
            raise KeyboardInterrupt
        return embed(texts)

    monkeypatch.setattr(runner, "_EMBED_BATCH", 2)
    models.embed_documents = stop_at_the_third_batch
    with pytest.raises(KeyboardInterrupt):
        run("hybrid")
    models.embed_documents = embed

    run("hybrid", "baseline")

    assert models.embedded == [
        "Ines: The kiln cracked my teapot",
        "Tom: Marathon training hurts",
        "Ines: We adopted a greyhound a dog on a sofa",
        "Tom: My cello lessons start soon",
        "Ada: Bees swarmed",
        "Bo: Sourdough rose",
    ]


def test_each_timed_search_pays_for_its_models_once(run, models):
    run("rerank", "rerank,vector", "baseline", k=3)

    assert models.asked.count("greyhound") == 3
    assert models.reranked.count("greyhound") == 2


def test_each_system_uses_its_own_embedder(run, models, monkeypatch):
    class Contrary(type(models)):
        def embed_query(self, text):
            return super().embed_query("cello")

    contrary = Contrary()
    contrary.name = "contrary"
    monkeypatch.setattr(
        model_pool, "load_embedder", lambda spec: contrary if spec.name == "a/b" else models
    )

    runs = run("vector,plain", "vector,plain,embedder=a/b")

    assert [(r.embedder, r.answers[0].rankings["record"][0]) for r in runs] == [
        ("words", "D1:1"),
        ("contrary", "D1:2"),
    ]


def test_a_partial_answer_fails_the_run(run, models):
    def fail(text):
        raise RuntimeError("out of memory")

    models.embed_query = fail

    with pytest.raises(HarkbackError, match=r"hybrid failed .*partial answer.*out of memory"):
        run("hybrid")


def test_a_log_gets_progress_as_plain_lines(run, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)

    run("keyword")

    lines = ["Embedding: 6 of 6 records", *(f"Recalling: {n} of 4 answers" for n in (1, 2, 3, 4))]
    assert capsys.readouterr() == ("", "\n".join(lines) + "\n")


def test_a_damaged_cache_is_named(tmp_path):
    CachedEmbedder(WordEmbedder(), tmp_path).close()
    next(tmp_path.glob("*.sqlite")).write_bytes(b"not a database" * 100)

    with pytest.raises(HarkbackError, match=r"Cannot use the vector cache .* Delete it"):
        CachedEmbedder(WordEmbedder(), tmp_path)


def test_a_bad_vector_is_never_cached(run, models):
    embed = models.embed_documents
    models.embed_documents = lambda texts: [[float("nan")] * models.dimensions for _ in texts]
    with pytest.raises(HarkbackError, match="finite numbers"):
        run("vector")
    models.embed_documents = embed

    assert run("vector,plain")[0].answers[0].rankings["record"][0] == "D1:1"
