import io
import re
import tempfile
from datetime import datetime

import pytest
from click.testing import CliRunner

from harkback import HarkbackError, InvalidInputError, Store
from harkback.evaluation import api, comparison
from harkback.evaluation.datasets.questions import load_questions
from harkback.evaluation.reports.page import html_report
from harkback.evaluation.results import summarise
from harkback.evaluation.runner import run_on_store
from harkback.evaluation.search import within_budget
from harkback.evaluation.systems import parse_systems
from harkback.interfaces.cli.commands.evaluate import evaluate
from tests.evaluation.samples import write_lines
from tests.support import WordEmbedder


@pytest.fixture
def store(location):
    with Store(location, embedder=WordEmbedder()) as store:
        store.session("alice/trip").add_many(
            [
                {"text": "I am allergic\nto peanuts", "at": datetime(2024, 1, 1)},
                {"text": "The hotel is in Porto", "at": datetime(2024, 6, 1)},
            ]
        )
        store.session("bob").add_many([{"text": "The hotel is in Oslo"}])
        yield store


@pytest.fixture
def score(store, tmp_path):
    def score(*questions, system="keyword,plain"):
        benchmark = load_questions(write_lines(tmp_path / "q.jsonl", questions), store)
        runs = run_on_store(benchmark, parse_systems([system]), store, k=10)
        return summarise(benchmark, runs, k=10, index="auto")

    return score


def test_ids_quotes_and_sessions_are_labels_and_filters_apply(store, score):
    porto = store.session("alice/trip").messages()[1].id
    before = store.stats()

    results = score(
        {
            "query": "hotel",
            "records": [porto],
            "prefix": "alice",
            "role": "user",
            "category": "travel",
        },
        {"query": "hotel", "records": porto, "until": "2024-03-01", "id": "early"},
        {"query": "peanuts", "quotes": ["Allergic to peanuts", "Oslo"]},
        {"query": "hotel", "quotes": "hotel is", "prefix": ["bob"]},
        {"query": "Oslo", "sessions": ["bob"], "category": "places"},
    )

    [system] = results.systems
    assert results.scored == {"record": 4, "session": 1}
    assert results.categories == {"other": 3, "places": 1, "travel": 1}
    assert system.overall.metrics["recall@10"].mean == (100 + 0 + 50 + 100) / 4
    assert system.overall.metrics["session-recall@5"].mean == 100
    assert [(miss.id, miss.gold[0].text) for miss in results.misses] == [
        ("early", "The hotel is in Porto"),
        ("3", "The hotel is in Oslo"),
    ]
    assert results.notes == [
        "Questions whose filters rule out one of their records, such as 'early': 1."
    ]
    assert "places (1)" in html_report(results)
    assert store.stats() == before


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "no right answer is given"),
        ({"nothing": False}, "no right answer is given"),
        ({"nothing": "yes"}, "expected true or false"),
        ({"nothing": True, "sessions": "bob"}, '"nothing" is true, but a right answer is given'),
        ({"nothing": True, "outdated": "Oslo"}, '"outdated" needs what replaced it'),
        ({"nothing": True, "recent": [{"role": "me", "text": "Hi"}]}, "expected one of user"),
        ({"records": ["0000"]}, r"records\[0\]: .*no record '0000'"),
        ({"quotes": ["in Lima"]}, "no record that the question can see holds 'in lima'"),
        ({"quotes": ["the hotel"]}, "2 records hold 'the hotel'"),
        ({"sessions": ["alice"]}, "no session 'alice'. Give its whole name"),
        ({"sessions": ["bob"], "prefx": "bob"}, "'prefx' is not a field"),
        ({"sessions": ["bob"], "prefix": "bo"}, "an answer is in 'bob', which .* rules out"),
        ({"sessions": ["bob"], "session": "Bob"}, "an answer is in 'bob', which .* rules out"),
        ({"sessions": ["bob"], "id": 1}, "the id '1' is used twice"),
        ({"sessions": ["bob"], "now": "01/02/2024"}, "now: expected a date like"),
        ({"sessions": ["bob"], "query": " "}, "query: expected some text"),
        ({"sessions": ["bob"], "role": "wizard"}, "wizard"),
    ],
)
@pytest.mark.sqlite_only
def test_a_bad_question_is_refused_by_line(score, fields, message):
    with pytest.raises(HarkbackError, match=rf"q\.jsonl, line 2\b.*{message}"):
        score({"query": "hotel", "sessions": ["bob"]}, {"query": "hotel", **fields})


@pytest.mark.parametrize("system", ["keyword,plain", "baseline"])
def test_where_narrows_a_question(store, score, system):
    for stars in (2, 5):
        store.remember("The inn", session=f"inns/{stars}", metadata={"stars": stars})

    results = score(
        {"query": "inn", "quotes": "inn", "where": {"stars": {"$gt": 3}}}, system=system
    )

    assert results.systems[0].overall.metrics["recall@1"].mean == 100


@pytest.mark.sqlite_only
def test_a_record_that_passes_the_filters_is_not_noted(store, score):
    porto = store.session("alice/trip").messages()[1].id

    assert score({"query": "hotel", "records": porto, "since": "2024-03-01"}).notes == []


@pytest.mark.sqlite_only
def test_every_error_is_reported_in_one_run(store, tmp_path):
    path = tmp_path / "q.jsonl"
    lines = [
        '{"query": "hotel", "quotes": ["in Lima", "Porto", "the hotel"], "records": "0000"}',
        '{"query": "hotel", "quotes": }',
        "",
        '{"query": "hotel", "sessions": "bob", "id": "fine"}',
        '{"query": "hotel", "sessions": "carol", "id": "fine", "prefx": "a", "now": "May"}',
        "not JSON",
        '{"query": "hotel"}',
    ]
    path.write_text("\n".join(lines))

    result = CliRunner().invoke(evaluate, ["questions", str(path), "--store", str(store.location)])

    assert "The questions have 10 errors" in str(result.exception)
    printed = result.stderr.splitlines()
    numbers = [int(re.search(r"line (\d+)", line)[1]) for line in printed]
    assert numbers == [1, 1, 1, 2, 5, 5, 5, 5, 6, 7]
    with pytest.raises(InvalidInputError) as raised:
        load_questions(path, store)
    assert str(raised.value).splitlines()[1:] == printed


def test_another_kind_of_file_is_one_error(store, tmp_path):
    (path := tmp_path / "q.csv").write_text("query,quotes\nhotel,Oslo\nhotel,Porto\n")

    with pytest.raises(InvalidInputError, match=r"^\S+, line 1, column 1: not JSON.*line\.$"):
        load_questions(path, store)


def test_the_baseline_sees_what_the_question_sees(store, score):
    store.forget(store.remember("The hotel is in Oslo too", session="alice/old").id)
    questions = [
        {"query": "The hotel is in Oslo", "quotes": "Porto", "prefix": "alice"},
        {"query": "The hotel is in Oslo", "quotes": "Oslo"},
        {"query": "The hotel", "quotes": "peanuts", "until": "2024-03-01"},
        {"query": "The hotel", "nothing": True, "prefix": "nobody"},
    ]

    results = score(*questions, system="baseline")

    assert [each.scores["baseline"]["recall@1"] for each in results.per_question] == [100] * 3
    assert results.systems[0].settings["embedder"] == "test/words"


def test_other_models_run_on_a_copy_and_leave_no_trace(store, models, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    monkeypatch.setattr(comparison, "default_cache", lambda: scratch / "cache")
    models.embed_query = lambda text: WordEmbedder().embed_query("allergic peanuts")
    question = {"query": "The hotel is in", "quotes": "Porto", "prefix": "alice"}
    systems = ["vector,plain", "vector,plain,embedder=a/b", "baseline,embedder=a/b", "reranker=c/d"]

    def state():
        store.export(file := io.StringIO())
        return file.getvalue(), store.stats()

    before = state()
    results = api.evaluate([question], systems, store=store)

    scores = results.per_question[0].scores
    assert [scores[system]["mrr@10"] for system in systems[:2]] == [100, 50]
    embedders = [system.settings["embedder"] for system in results.systems]
    assert embedders == ["test/words", "words", "words", "test/words"]
    assert sorted(models.embedded) == ["I am allergic\nto peanuts", "The hotel is in Porto"]
    assert "The hotel is in" in models.reranked
    assert state() == before
    assert list(scratch.iterdir()) == []


@pytest.mark.sqlite_only
def test_the_command_keeps_vectors_only_if_asked(command, store, models, tmp_path):
    path = write_lines(tmp_path / "q.jsonl", [{"query": "Oslo", "quotes": "Oslo"}])
    arguments = ["questions", path, "--store", store.location, "--system", "embedder=a/b"]

    for cache in ([], [], ["--cache", tmp_path / "kept"], ["--cache", tmp_path / "kept"]):
        command(*arguments, *cache)

    assert models.embedded.count("The hotel is in Oslo") == 3


def test_pending_vectors_fail_the_run(store, score):
    store.session("bob").add_many([{"text": "Not embedded yet"}], defer=True)

    with pytest.raises(HarkbackError, match="partial answer cannot be scored"):
        score({"query": "hotel", "sessions": ["bob"]}, system="hybrid")


@pytest.mark.sqlite_only
def test_the_command_reads_a_store_and_makes_none(command, store, tmp_path):
    path = write_lines(tmp_path / "q.jsonl", [{"query": "Oslo", "sessions": ["bob"]}])

    results = command("questions", path, "--store", store.location, "--system", "keyword", "--json")

    assert results["systems"][0]["overall"]["metrics"]["session-mrr@10"]["mean"] == 100
    with pytest.raises(HarkbackError):
        command("questions", path, "--store", tmp_path / "absent")
    assert not (tmp_path / "absent").exists()


def test_blocks_are_scored_on_ones_own_store(store, tmp_path):
    recent = [{"role": "user", "text": "About Alice"}]
    questions = [
        {"query": "allergic to peanuts?", "quotes": "ALLERGIC to peanuts", "recent": recent},
        {"query": "the hotel in Oslo", "sessions": "bob"},
        {"query": "allergic to peanuts?", "quotes": "Oslo", "outdated": "to peanuts"},
        {"query": "zeppelin", "nothing": True},
        {"query": "the hotel in Oslo", "nothing": True},
    ]
    benchmark = load_questions(write_lines(tmp_path / "q.jsonl", questions), store)

    runs = run_on_store(
        benchmark, parse_systems(["keyword"]), store, k=10, blocks=within_budget(400)
    )

    metrics = summarise(benchmark, runs, k=10, index="auto").systems[0].overall.metrics
    assert benchmark.questions[0].arguments == {"recent": recent}
    assert [round(metrics[f"context-{name}"].mean) for name in ("held", "misleading", "empty")] == [
        67,
        100,
        50,
    ]


def test_a_file_may_hold_only_questions_with_no_answer(store, tmp_path):
    path = write_lines(tmp_path / "q.jsonl", [{"query": "zeppelin", "nothing": True}])
    benchmark = load_questions(path, store)

    runs = run_on_store(
        benchmark, parse_systems(["keyword"]), store, k=10, blocks=within_budget(400)
    )

    assert "context-empty" in html_report(summarise(benchmark, runs, k=10, index="auto"))
    with pytest.raises(HarkbackError, match=r"no question to score.*--context"):
        benchmark.answerable()
