import gzip
import json
import random

import pytest

from harkback import HarkbackError, Store
from harkback.evaluation.trec import read_run
from tests.evaluation import samples
from tests.support import WordEmbedder


@pytest.fixture
def score(command, locomo_file, tmp_path):
    """Score a run on the LoCoMo sample."""

    def score(text, *options):
        (path := tmp_path / "my, own.run").write_text(text)
        return command("locomo", locomo_file, "--system", f"run={path}", *options, "--json")

    return score


def scores_of(results, number):
    name = results["systems"][number]["name"]
    return {row["id"]: row["scores"][name] for row in results["per_question"]}


def test_an_untidy_run_scores_as_in_trec_eval(command, tmp_path):
    draw = random.Random(0)
    documents, queries = [f"d{n}" for n in range(30)], [f"q{n}" for n in range(60)]
    qrels = {q: {d: draw.randint(1, 3) for d in draw.sample(documents, 4)} for q in queries}
    # Many scores tie, some only in single precision.
    values = [-2, 0, 0.5, 1, 1.00000001, 1.00000002, 3e-5]
    run = {
        query: {d: draw.choice(values) for d in draw.sample([*documents, "stray"], 20)}
        for query in [*queries[5:], "unasked"]
    }
    lines = [f"{q}\tQ0  {d} 0 {s} tag" for q, ranked in run.items() for d, s in ranked.items()]
    draw.shuffle(lines)
    (path := tmp_path / "a.run").write_text("\r\n".join(lines), encoding="utf-8-sig")
    (tmp_path / "qrels").mkdir()
    for name, ids in (("corpus", documents), ("queries", queries)):
        samples.write_lines(tmp_path / f"{name}.jsonl", [{"_id": id, "text": id} for id in ids])
    judged = (f"{q}\t{d}\t{grade}\n" for q, gold in qrels.items() for d, grade in gold.items())
    (tmp_path / "qrels/test.tsv").write_text("".join(judged))

    results = command("beir", tmp_path, "--system", f"run={path}", "--system", "keyword", "--json")

    names = {"ndcg@10": "ndcg_cut_10", "recall@5": "recall_5", "any@1": "success_1"}
    pytrec_eval = pytest.importorskip("pytrec_eval", reason="It has no wheel here.")
    oracle = pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(run)
    ours = scores_of(results, 0)
    assert (len(ours), len(oracle)) == (60, 55)
    for query, scores in ours.items():
        for metric, theirs in names.items():
            expected = 100 * oracle[query][theirs] if query in oracle else 0
            assert scores[metric] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("level", ["records", "sessions"])
def test_harkbacks_own_run_scores_the_same_when_read_back(command, locomo_file, tmp_path, level):
    data = samples.locomo()
    data[0]["conversation"]["session_1"][1]["text"] = "The greyhound sleeps"
    data[0]["qa"][0]["evidence"] = ["D2:1"]  # Its session is reached only after two records.
    samples.write_json(locomo_file, data)
    own = command("locomo", locomo_file, "--system", "vector", "-k", 2, "--out", tmp_path, "--json")

    run = f"run={tmp_path}/{level}.1-vector.run"
    back = command("locomo", locomo_file, "--system", run, "-k", 2, "--json")

    prefix = "session-" * (level == "sessions")
    assert scores_of(own, 0)["c1:0"]["session-mrr@2"] == 50
    assert scores_of(back, 0) == {
        id: {metric: score for metric, score in scores.items() if metric.startswith(prefix)}
        for id, scores in scores_of(own, 0).items()
    }
    assert [system["name"] for system in back["systems"]] == [run, "hybrid"]
    assert back["systems"][0]["overall"]["latency_ms"] == {}


def test_what_is_odd_about_a_run_is_said(score):
    results = score(
        "c1:0 Q0 D9:9 1 9 t\nc1:0 Q0 D1:1 2 8 t\nc1:0 Q0 D1:1 3 7 t\n"
        "c1:1 Q0 D2:1 1 0.1 t\nc1:1 Q0 D2:2 2 0.7 t\nc2:0 Q0 D1:2 1 1 t\nc7:0 Q0 D1:1 1 1 t\n"
    )

    mrr = {id: scores["mrr@10"] for id, scores in scores_of(results, 0).items()}
    assert mrr == {"c1:0": 50, "c1:1": 50, "c1:4": 0, "c2:0": 100}
    assert [note.partition(".run: ")[2] for note in results["notes"][2:]] == [
        "Questions with no line, which score 0, such as 'c1:4': 1.",
        "Questions that were not asked, and are ignored, such as 'c7:0': 1.",
        "Repeats of a document, which counts once with its best score: 1.",
        "Questions whose scores rise with the rank, though the highest counts first: 1.",
        "Hits that are no record in their question's scope, such as 'D9:9': 1.",
        "It never gave more than 2 of the 10 hits that are scored.",
    ]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "is empty"),
        ("# nothing", [], "ranks nothing"),
        ("c1:0 0 D1:1 1", [], r"line 1: expected six fields.* It has 4\.$"),
        ("c1:0 Q0 D1:1 1 1 t\nc1:0 Q0 D1 2 2 0.5 t", [], "line 2: .* It has 7. .* as %20"),
        ("c1:0 Q0 D1:1 1 nan t", [], 'line 1, score: expected a number.* not "nan"'),
        ("c1:0 Q0 D1:1 1 0,5 t", [], 'line 1, score: expected a number.* not "0,5"'),
        ("7 Q0 D1:1 1 1 t", [], "none of these questions. It has '7'.* like 'c1:0'.*--export"),
        ("c1:0 Q0 doc1 1 1 t", [], "ranks no id .* It has 'doc1'.* like 'D2:1'.*--export"),
        ("c1:0 Q0 D1:1 1 1 t", ["--context", 400], "The run only ranks"),
        ("c1:0 Q0 D1:1 1 1 t", ["--ablate"], "no settings to ablate"),
        ("c1:0 Q0 D1:1 1 1 t", ["--system", "run=absent"], "Cannot read absent"),
        ("c1:0 Q0 D1:1 1 1 t", ["--system", "rerank,run=a"], "a run is a system by itself"),
    ],
)
def test_a_bad_run_is_refused_before_any_work(score, models, text, options, message):
    with pytest.raises(HarkbackError, match=message):
        score(text, *options)
    assert models.embedded == []


def test_a_run_may_be_compressed_and_have_a_header_and_comments(tmp_path):
    text = "# made today\nqid Q0 docno rank score tag\n\nq Q0 a 1 -inf t\nq Q0 b 2 1e400 t\n"
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(text.encode("utf-16")))

    assert read_run(path).rankings == {"q": ["b", "a"]}


@pytest.mark.parametrize(
    ("text", "rankings"),
    [
        ('"qid" "Q0" "docno" "rank" "score" "tag"\n"q" "Q0" "a" 1 0.5 "t"', {"q": ["a"]}),
        ('"q"\t"Q0"\t"a"\t"1"\t"0.5"\t"t"', {"q": ["a"]}),
        ('#1 Q0 "a" 1 0.5 t', {"#1": ['"a"']}),
    ],
)
def test_quotes_are_dropped_only_where_every_text_has_them(tmp_path, text, rankings):
    (path := tmp_path / "a.run").write_text(text)

    assert read_run(path).rankings == rankings


def make_run(folder):
    """Do as an outsider would with an export: rank each query's scope by shared words."""
    corpus, queries = (
        [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]
        for name in ("corpus", "queries")
    )
    lines = [
        f"{query['_id']} Q0 {record['_id']} 0 {shared} mine\n"
        for query in queries
        for record in corpus
        if record["scope"] == query["scope"]
        and (shared := len({*query["text"].split()} & {*record["text"].lower().split()}))
    ]
    (path := folder / "mine.run").write_text("".join(lines))
    return f"run={path}"


def test_a_data_set_is_exported_without_a_model(command, locomo_file, models, tmp_path):
    counts = command("locomo", locomo_file, "--export", tmp_path / "e", "--json")

    assert (counts, models.embedded) == ({"questions": 4, "records": 6, "scopes": 2}, [])
    results = command("locomo", locomo_file, "--system", make_run(tmp_path / "e"), "--json")
    assert results["systems"][0]["overall"]["metrics"]["recall@10"]["mean"] == 62.5


def test_ones_own_store_is_exported_as_each_question_sees_it(command, tmp_path):
    with Store(tmp_path / "store", embedder=WordEmbedder()) as store:
        store.remember("the hotel is in porto", session="alice/my trip")
        store.remember("the hotel is in oslo", session="bob")
        store.forget(store.remember("a secret hotel", session="bob").id)
        store.remember("another hotel", session="carol")
    questions = [
        {"id": "her 100%", "query": "hotel", "sessions": "alice/my trip", "prefix": "alice"},
        {"query": "hotel", "quotes": "oslo", "session": "bob"},
    ]
    path = samples.write_lines(tmp_path / "q.jsonl", questions)
    arguments = ["questions", path, "--store", tmp_path / "store"]

    printed = command(*arguments, "--export", tmp_path / "e")
    run = make_run(tmp_path / "e")
    results = command(*arguments, "--system", run, "--system", "keyword", "--json")

    assert "records: 2," in printed
    scores = scores_of(results, 0)
    assert (scores["her 100%"]["session-recall@1"], scores["2"]["recall@1"]) == (100, 100)
    assert results["notes"] == []


def test_an_export_replaces_no_data_set_and_scores_nothing(command, tmp_path):
    corpus = (samples.beir(tmp_path) / "corpus.jsonl").read_bytes()

    with pytest.raises(HarkbackError, match=r"corpus\.jsonl exists already"):
        command("beir", tmp_path, "--export", tmp_path)
    assert (tmp_path / "corpus.jsonl").read_bytes() == corpus
    with pytest.raises(AssertionError, match="--export scores nothing"):
        command("beir", tmp_path, "--export", tmp_path / "e", "--fail-under", 80)
