import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from harkback import HarkbackError
from harkback.evaluation.reports.tables import Table
from harkback.evaluation.reports.text import _aligned
from harkback.evaluation.trec import token
from harkback.interfaces.cli.commands.evaluate import evaluate
from tests.evaluation import samples

# On the LoCoMo sample this finds all of two questions' evidence, half of one's, and none of one's.
KEYWORD = ("--system", "keyword,plain")


def means(scores):
    return {metric: estimate["mean"] for metric, estimate in scores["metrics"].items()}


def test_with_no_flags_the_modes_and_the_baseline_are_side_by_side(command, locomo_file):
    lines = command("locomo", locomo_file).splitlines()

    assert lines[:2] == ["LoCoMo", "4 questions, k=10, index auto."]
    rows = [line.split() for line in lines[lines.index("recall@10") + 2 :][:4]]
    assert [row[0] for row in rows] == ["hybrid", "keyword", "vector", "baseline"]
    assert rows[3][1:5] == ["100.0", "38.8", "to", "100.0"]  # Four questions prove little.


def test_a_comparison_ends_in_a_sentence_for_each_system_and_headline(command, locomo_file):
    printed = command("locomo", locomo_file, *KEYWORD, "--system", "vector")

    heading, *verdicts = printed.split("\n\n")[-1].splitlines()
    assert heading == "Verdict"
    assert [line.split(":")[0] for line in verdicts] == [
        f"  vector is not clearly different from keyword,plain on {metric}"
        for metric in ("recall@10", "session-any@5")
    ]


def test_every_question_has_its_scores(command, locomo_file, tmp_path):
    results = command(
        "locomo", locomo_file, *KEYWORD, "--system", "vector", "--out", tmp_path, "--json"
    )

    rows = {row["id"]: row["scores"] for row in results["per_question"]}
    assert len(rows) == 4
    assert [rows[id]["keyword,plain"]["recall@10"] for id in ("c1:1", "c1:4")] == [50, 0]
    for system in results["systems"]:
        for metric, mean in means(system["overall"]).items():
            scores = [row[system["name"]][metric] for row in rows.values()]
            assert sum(scores) / 4 == pytest.approx(mean)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f"{id}: " in page.partition("<details>")[2] for id in rows)


def test_a_wide_table_continues_below():
    table = Table("Title", ["", "a" * 60, "b" * 60], [["row", "1", "2"]])

    lines = _aligned(table).splitlines()

    assert [line.split() for line in lines[1:]] == [
        ["a" * 60],
        ["row", "1"],
        ["b" * 60],
        ["row", "2"],
    ]
    assert {len(line) for line in lines[1:]} == {67}


@pytest.mark.parametrize("index", ["auto", "lancedb"])
def test_scores_by_category_and_against_the_first_system(command, locomo_file, index):
    results = command(
        "locomo", locomo_file, *KEYWORD, "--system", "vector", "--index", index, "--json"
    )

    keyword, vector = results["systems"]
    expected = {"recall@10": 62.5, "any@10": 75, "all@10": 50, "mrr@10": 75, "session-any@5": 75}
    assert means(keyword["overall"]).items() >= expected.items()
    assert {name: means(scores)["recall@10"] for name, scores in keyword["categories"].items()} == {
        "multi-hop": 50,
        "single-hop": 100,
        "temporal": 0,
    }
    change = vector["versus_first"]["recall@10"]
    assert (change["mean"], change["better"], change["worse"]) == (37.5, 2, 0)
    assert change["low"] < 0 < change["high"]
    assert (change["p"] > 0.3, change["verdict"]) == (True, "unclear")
    assert 0 < keyword["overall"]["tokens"] < vector["overall"]["tokens"]
    assert [(miss["id"], miss["gold"][0]) for miss in results["misses"]] == [
        ("c1:4", {"id": "D2:2", "text": "Marathon training hurts", "rank": None}),
        ("c1:1", {"id": "D1:2", "text": "My cello lessons start soon", "rank": None}),
    ]


def test_trec_eval_reads_the_files_and_agrees(command, locomo_file, tmp_path):
    out = tmp_path / "new/out"
    results = command("locomo", locomo_file, *KEYWORD, "--system", "vector", "--out", out, "--json")

    assert json.loads((out / "results.json").read_text()) == results
    for level, prefix in [("records", ""), ("sessions", "session-")]:
        pytrec_eval = pytest.importorskip("pytrec_eval", reason="It has no wheel here.")
        qrels = pytrec_eval.parse_qrel((out / f"{level}.qrels").read_text().splitlines())
        oracle = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut_10"})
        for name, system in zip(["1-keyword-plain", "2-vector"], results["systems"], strict=True):
            run = pytrec_eval.parse_run((out / f"{level}.{name}.run").read_text().splitlines())
            total = sum(scores["ndcg_cut_10"] for scores in oracle.evaluate(run).values())
            assert 100 * total / 4 == pytest.approx(means(system["overall"])[f"{prefix}ndcg@10"])


def test_ids_with_spaces_stay_distinct_in_trec_files():
    assert [token(id) for id in ("a b", "a%20b", "D1:2")] == ["a%20b", "a%2520b", "D1:2"]


def test_the_report_is_self_contained_and_shows_text_as_text(command, tmp_path):
    markup = '</p><script src="x">\x1b[2J'
    data = samples.longmemeval()
    data[0] |= {"question": f"zeppelin {markup}", "question_type": markup}
    data[0]["haystack_sessions"][0][1]["content"] += " <img src=y>"
    path = samples.write_json(tmp_path / "s.json", data[::2])

    printed = command("longmemeval", path, *KEYWORD, "--out", tmp_path)

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            names.update([tag, *dict(attributes)])

        def handle_data(self, data):
            texts.append(data)

    names, texts = set(), []
    Page().feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert {"svg", "polyline", "table"} <= names
    assert not names & {"script", "img", "link", "src", "href"}
    assert f"{markup} (1)" in texts
    assert "\x1b" not in printed


def test_beir_drops_the_query_itself_and_counts_absent_documents(command, tmp_path):
    results = command("beir", samples.beir(tmp_path / "tiny"), *KEYWORD, "-k", 1, "--json")

    assert (results["benchmark"], results["headlines"]) == ("BEIR tiny", ["ndcg@1"])
    assert means(results["systems"][0]["overall"])["ndcg@1"] == (50 + 100) / 2


def test_devmembench_has_session_metrics_only(command, tmp_path):
    results = command("devmembench", samples.devmembench(tmp_path), *KEYWORD, "--json")

    assert results["scored"] == {"session": 1}
    assert means(results["systems"][0]["overall"])["session-recall@5"] == 100


def test_a_slice_and_an_ablation(command, locomo_file):
    results = command("locomo", locomo_file, "--skip", 1, "--limit", 1, "--ablate", "--json")

    names = [system["name"] for system in results["systems"]]
    assert results["questions"] == 1
    assert (names[0], names[-1]) == ("hybrid", "hybrid,plain")
    assert "hybrid,dates=off" in names


def test_fail_under_fails_only_below_and_still_writes_the_report(command, locomo_file, tmp_path):
    command("locomo", locomo_file, *KEYWORD, "--fail-under", "62.5", "--fail-under", "any@1=75%")

    with pytest.raises(HarkbackError, match=r"keyword,plain fails .* recall@10 is 62.5, under 63"):
        command("locomo", locomo_file, *KEYWORD, "--fail-under", "63", "--out", tmp_path)
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--fail-under", "0.8", "a percentage above 1"),
        ("--fail-under", "nan", "a percentage above 1"),
        ("--fail-under", "recall@20=80", "does not measure 'recall@20'.* change -k"),
        ("--system", "hybird", "not known"),
        ("--out", "locomo.json/out", "Cannot write to"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(
    command, locomo_file, models, monkeypatch, option, value, message
):
    monkeypatch.chdir(locomo_file.parent)

    with pytest.raises(HarkbackError, match=message):
        command("locomo", locomo_file, option, value)
    assert models.embedded == []


def test_every_command_and_option_is_documented():
    page = (Path(__file__).parents[2] / "docs/reference/commands.md").read_text(encoding="utf-8")
    options = {o for c in evaluate.commands.values() for p in c.params for o in p.opts if "-" in o}

    assert set(re.findall(r"harkback eval (\w+)", page)) == set(evaluate.commands)
    assert options <= set(re.findall(r"`(--?[\w-]+)", page))
