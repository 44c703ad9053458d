"""Scoring blocks of context, and the overview of every data set."""

import json
import lzma

import pytest
from click.testing import CliRunner

from eval import hook_silence
from harkback import Context, HarkbackError, Store
from harkback.evaluation import runner
from harkback.evaluation.benchmark import Question
from harkback.evaluation.blocks import EMPTY, HELD, MISLEADING, block_scores
from harkback.evaluation.search import Block, RankedRecord
from harkback.interfaces.cli.commands.evaluate import evaluate
from tests.evaluation import samples

BOTH = ("--context", 400, "--system", "keyword", "--system", "vector")


def block(text, *ids):
    return Block(text, [RankedRecord(id, f"of {id}", "") for id in ids], 0)


def question(*gold, **labels):
    return Question("q", "query", "any", {"record": dict.fromkeys(gold, 1)}, **labels)


def test_a_quote_counts_only_if_it_survives_in_its_own_record():
    asked = question("a", "b", "c", "d", quotes={"Two lines": "a", "cut off": "b", "echo": "c"})

    assert block_scores(asked, block("> two\n> lines\n> cut o…\n> echo", *"abd")) == {HELD: 50}


def test_without_gold_records_a_block_holds_the_sessions_that_it_quotes():
    asked = Question("q", "query", "any", {"session": {"of a": 1, "of b": 1}})

    assert block_scores(asked, block("text", "a", "z")) == {HELD: 50}


@pytest.mark.parametrize(
    ("text", "ids", "percent"),
    [("was", "o", 100), ("was, is", "on", 0), ("was, i…", "on", 100), ("wa…", "o", 0), ("", "", 0)],
)
def test_a_block_misleads_if_it_has_the_old_quote_alone(text, ids, percent):
    asked = question("n", quotes={"is": "n"}, outdated={"was": "o"}, outdated_ids=["o"])

    assert block_scores(asked, block(text, *ids))[MISLEADING] == percent


def test_an_outdated_record_misleads_even_where_it_is_gold():
    asked = question("o", "n", outdated_ids=["o"])

    assert block_scores(asked, block("text", "o")) == {HELD: 50, MISLEADING: 100}
    assert block_scores(asked, block("text", "o", "n")) == {HELD: 100, MISLEADING: 0}


@pytest.fixture
def everyday(tmp_path):
    return samples.write_json(tmp_path / "everyday.json", samples.everyday())


@pytest.fixture
def scripted(monkeypatch):
    """By keyword, a block quotes the oldest two records, unless thanked. By vector, it has all."""
    budgets = set()

    class Scripted(Store):
        def context(self, query, *, max_tokens, mode, **arguments):
            budgets.add(max_tokens)
            records = sorted(self.records(), key=lambda record: record.at)
            if mode == "keyword":
                records = [] if query == "cheers" else records[:2]
            built = Context("\n".join(record.text for record in records))
            built.ids = [record.id for record in records]
            return built

    monkeypatch.setattr(runner, "Store", Scripted)
    return budgets


def test_blocks_are_scored_by_category_and_compared(command, everyday, scripted, tmp_path):
    results = command("everyday", everyday, *BOTH, "--json", "--out", tmp_path)

    keyword, vector = results["systems"]
    assert scripted == {results["context"]} == {400}
    assert results["context_scored"] == {HELD: 4, MISLEADING: 1, EMPTY: 2}
    assert {
        category: {m: e["mean"] for m, e in scores["metrics"].items() if m.startswith("context")}
        for category, scores in keyword["categories"].items()
    } == {
        "ack": {EMPTY: 100},
        "fact": {HELD: 0},
        "followup": {HELD: 100},
        "past": {HELD: 100},
        "unrelated": {EMPTY: 0},
        "update": {HELD: 0, MISLEADING: 100},
    }
    changes = {m: (c["mean"], c["better"], c["worse"]) for m, c in vector["versus_first"].items()}
    assert [changes[metric] for metric in (HELD, MISLEADING, EMPTY)] == [
        (50, 2, 0),
        (-100, 1, 0),
        (-50, 0, 1),
    ]
    assert 0 < keyword["overall"]["context_tokens"] < vector["overall"]["context_tokens"]
    [spoke] = [miss for miss in results["misses"] if miss["metric"] == EMPTY]
    assert (spoke["query"], spoke["gold"]) == ("zeppelin", [])
    for report in (
        (tmp_path / "report.html").read_text("utf-8"),
        command("everyday", everyday, *BOTH),
    ):
        assert f"{EMPTY} by category" in report
        assert "Cost of a block" in report


def test_without_a_budget_questions_with_no_answer_are_left_out(command, everyday):
    results = command("everyday", everyday, "--json")

    assert (results["questions"], results["context"], results["context_scored"]) == (4, None, {})
    assert results["notes"] == [
        "Questions with no answer, used only by --context and min_confidence: 2."
    ]


def test_the_real_block_is_held_to_its_budget(command, everyday):
    def held(budget):
        results = command("everyday", everyday, "--context", budget, "--json")
        assert [system["name"] for system in results["systems"]] == ["hybrid", "keyword", "vector"]
        return results["systems"][1]["categories"]["fact"]["metrics"][HELD]["mean"]

    assert (held(400), held(5)) == (100, 0)


def test_thresholds_on_blocks(command, everyday, scripted):
    command("everyday", everyday, *BOTH, "--fail-under", f"{HELD}=50", "--fail-over", "100")

    with pytest.raises(
        HarkbackError, match=f"{EMPTY} is 50, under 75.*{MISLEADING} is 100, over 8"
    ):
        command("everyday", everyday, *BOTH, "--fail-under", f"{EMPTY}=75", "--fail-over", "8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fail-under", f"{HELD}=50"], "does not measure 'context-held'. Add --context"),
        ([*BOTH, "--skip", 1, "--fail-over", 8], "Its questions allow context-held."),
        ([*BOTH, "--fail-under", f"{MISLEADING}=8"], "Use --fail-over"),
        ([*BOTH, "--fail-over", "recall@10=80"], "Use --fail-under"),
        ([*BOTH, "--system", "baseline"], "The baseline only ranks"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(command, everyday, models, options, message):
    with pytest.raises(HarkbackError, match=message):
        command("everyday", everyday, *options)
    assert models.embedded == []


@pytest.mark.parametrize(("name", "questions"), [("beam", 4), ("memora", 2), ("prefeval", 12)])
def test_each_data_set_has_a_command(command, tmp_path, name, questions):
    folder = samples.write_tree(tmp_path / name, getattr(samples, name)())

    results = command(name, folder, "--system", "keyword,plain", "--json")

    assert (results["benchmark"].lower(), results["questions"]) == (name, questions)
    assert results["systems"][0]["overall"]["metrics"]["recall@10"]["mean"] > 0


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    samples.write_json(folder / "locomo10.json", samples.locomo())
    samples.write_json(folder / "everyday.json", samples.everyday())
    haystacks = json.dumps(samples.longmemeval()).encode()
    (folder / "longmemeval_s_part.json.xz").write_bytes(lzma.compress(haystacks))
    samples.packed(samples.write_tree(tmp_path / "beam", samples.beam()), folder / "beam.tar.xz")
    samples.write_tree(folder / "Memora", samples.memora())
    (folder / "memora.tar.xz").write_text("Not read, since it is unpacked.")
    samples.write_tree(folder / "prefeval", samples.prefeval())
    samples.beir(folder / "scifact")
    (folder / "devmembench").mkdir()
    samples.devmembench(folder / "devmembench")
    return folder


def test_all_has_a_row_for_every_figure(command, data, models, scripted):
    overview = command("all", data, "--system", "baseline", "--system", "keyword", "--json")

    rows = {row["label"]: row for row in overview["ranking"]}
    assert [(label, row["metric"], row["questions"]) for label, row in rows.items()] == [
        ("LoCoMo", "recall@10", 4),
        ("LoCoMo, with rerank", "recall@10", 4),
        ("BEAM", "recall@10", 4),
        ("LongMemEval", "recall@10", 2),
        ("LongMemEval, sessions", "session-all@5", 2),
        ("Memora", "recall@10", 2),
        ("PrefEval", "recall@10", 12),
        ("Everyday, without follow-ups", "recall@10", 3),
        ("SciFact", "ndcg@10", 2),
        ("DevMemBench", "session-recall@5", 1),
    ]
    alone = command("locomo", data / "locomo10.json", "--system", "keyword", "--json")
    keyword = alone["systems"][0]["overall"]["metrics"]["recall@10"]["mean"]
    assert rows["LoCoMo"]["scores"] == {"baseline": 100, "keyword": keyword}
    assert list(rows["LoCoMo, with rerank"]["scores"]) == ["keyword"]
    assert "kiln teapot" in models.reranked
    assert [(row["label"], row["scores"]) for row in overview["context"]] == [
        ("Quotes held: facts", {"keyword": 0}),
        ("Quotes held: changed facts", {"keyword": 0}),
        ("Quotes held: follow-ups", {"keyword": 100}),
        ("Misleading blocks", {"keyword": 100}),
        ("Empty on unrelated prompts", {"keyword": 0}),
        ("Empty on thanks", {"keyword": 100}),
    ]
    assert (scripted, overview["missing"]) == ({400}, [])


def test_all_takes_parts_and_says_what_it_did_not_find(command, data, models):
    (data / "beam.tar.xz").unlink()
    only = [f"--only={name}" for name in ("locomo", "beam", "memora", "prefeval")]
    parts = ["--skip=locomo=1", "--limit=prefeval=2", "--limit=memora=0"]

    lines = command("all", data, *only, *parts, "--no-rerank").splitlines()

    assert [line.split()[:3] for line in lines[1:5]] == [
        ["metric", "questions", "hybrid"],
        ["LoCoMo", "recall@10", "1"],
        ["PrefEval", "recall@10", "4"],
        [],
    ]
    assert lines[-2:] == ["Read: locomo10.json, prefeval.", "Not found: beam."]
    assert models.reranked == []


def test_all_reads_every_data_set_before_it_runs_any(command, data, models):
    (data / "devmembench/questions.json").write_text("{")

    with pytest.raises(HarkbackError, match=r"questions\.json"):
        command("all", data)
    with pytest.raises(HarkbackError, match="holds none of locomo, beam"):
        command("all", data / "scifact")
    assert models.embedded == []


@pytest.mark.parametrize(
    ("option", "message"),
    [("--limit=5", "Write SET=N"), ("--skip=beam=-1", "range"), ("--limit=beam=0", "no data set")],
)
def test_all_refuses_a_bad_part(tmp_path, option, message):
    result = CliRunner().invoke(evaluate, ["all", str(tmp_path), "--only=beam", option])

    assert (result.exit_code, message in result.output) == (2, True)


def test_the_hook_is_scored_on_the_coding_scopes(everyday, models, tmp_path):
    lines = hook_silence.report(everyday, tmp_path / "cache").splitlines()

    assert lines[2].split() == ["Quotes", "held:", "facts", HELD, "1", "100.0", "100.0"]
    assert not any("Ulm" in text for text in models.embedded)
