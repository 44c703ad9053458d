from datetime import UTC, datetime

import pytest

from harkback.errors import InvalidInputError
from harkback.evaluation.benchmark import Turn
from harkback.evaluation.datasets.beir import load_beir
from harkback.evaluation.datasets.devmembench import load_devmembench
from harkback.evaluation.datasets.locomo import load_locomo
from harkback.evaluation.datasets.longmemeval import load_longmemeval
from tests.evaluation import samples


def test_locomo_sessions_are_in_date_order_with_captions(locomo_file):
    scope = load_locomo(locomo_file).scopes[0]

    assert [(session.id, session.at) for session in scope.sessions] == [
        ("session_2", datetime(2023, 3, 2, 0, 30, tzinfo=UTC)),
        ("session_1", datetime(2023, 6, 9, 13, 5, tzinfo=UTC)),
    ]
    assert scope.turns[2] == Turn("D1:1", "We adopted a greyhound a dog on a sofa", "user", "Ines")
    assert scope.questions[0].arguments == {"now": scope.sessions[1].at}


def test_locomo_takes_all_evidence_that_resolves(locomo_file):
    benchmark = load_locomo(locomo_file)

    assert [(q.id, q.category, *q.gold["record"]) for q in benchmark.questions] == [
        ("c1:0", "single-hop", "D1:1"),
        ("c1:1", "multi-hop", "D2:1", "D1:2"),
        ("c1:4", "temporal", "D2:2"),
        ("c2:0", "single-hop", "D1:2"),
    ]
    assert benchmark.questions[1].gold["session"] == {"session_1": 1, "session_2": 1}
    assert benchmark.notes == [
        "Unanswerable questions (category 5) left out: 1.",
        "Questions whose evidence names no turn left out: 1.",
    ]


def test_a_slice_past_the_end_is_refused(locomo_file):
    with pytest.raises(InvalidInputError, match=r"no question to score.*--skip"):
        load_locomo(locomo_file, slice(2, None))


def test_longmemeval_keeps_repeats_and_late_evidence_and_drops_blanks(tmp_path):
    path = samples.write_json(tmp_path / "s.json", samples.longmemeval())

    scope = load_longmemeval(path).scopes[0]

    assert [(session.id, session.at.day) for session in scope.sessions] == [
        ("filler", 1),
        ("filler", 15),
        ("answer_1", 22),
    ]
    assert scope.turns == [
        Turn("filler:2", "Plan a picnic"),
        Turn("filler:1", "Plan a picnic"),
        Turn("answer_1:2", "My bicycle is teal "),
        Turn("answer_1:3", "Lovely shade", "assistant"),
    ]
    assert scope.questions[0].gold == {"record": {"answer_1:2": 1}, "session": {"answer_1": 1}}
    assert scope.questions[0].arguments == {"now": datetime(2023, 5, 20, 10, tzinfo=UTC)}


def test_longmemeval_is_sliced_before_unanswerable_questions_are_left_out(tmp_path):
    path = samples.write_json(tmp_path / "s.json", samples.longmemeval())

    assert [question.id for question in load_longmemeval(path, slice(2)).questions] == ["q1"]
    assert [question.id for question in load_longmemeval(path, slice(2, 4)).questions] == ["q3"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"haystack_dates": []}, r"\[0\]: .* differ in length"),
        ({"answer_session_ids": ["other"]}, r"\[0\]\.answer_session_ids: expected one or more of"),
        ({"question_date": "May"}, r'expected a date like "2023/05/28 \(Sun\) 13:56"'),
        ({"question_id": "q3"}, r"\[2\]\.question_id: the id 'q3' is used twice"),
    ],
)
def test_a_damaged_longmemeval_question_is_refused(tmp_path, change, message):
    entries = samples.longmemeval()
    entries[0] |= change

    with pytest.raises(InvalidInputError, match=message):
        load_longmemeval(samples.write_json(tmp_path / "s.json", entries))


def test_the_wrong_data_set_is_refused(locomo_file):
    with pytest.raises(InvalidInputError, match=r'"question_id" is missing.*the right file'):
        load_longmemeval(locomo_file)


def test_beir_keeps_grades_and_says_what_it_left_out(tmp_path):
    benchmark = load_beir(samples.beir(tmp_path))

    assert [session.turns for session in benchmark.scopes[0].sessions] == [
        [Turn("d 1", "Tides\nThe moon pulls oceans")],
        [Turn("2", "Yeast ferments sugar")],
        [Turn("q2", "yeast")],
    ]
    assert [(q.id, q.gold["record"], q.own_record) for q in benchmark.questions] == [
        ("q1", {"d 1": 1, "gone": 2}, None),
        ("q2", {"2": 1}, "q2"),
    ]
    assert [note[-2] for note in benchmark.notes] == ["1", "1", "1"]


def test_beir_splits(tmp_path):
    folder = samples.beir(tmp_path)

    assert [question.id for question in load_beir(folder, split="dev").questions] == ["q3"]
    with pytest.raises(InvalidInputError, match=r"no split 'train'\. Use dev or test"):
        load_beir(folder, split="train")


@pytest.mark.parametrize(
    "text",
    [
        "q1\t2\t1",
        '"query-id"\t"corpus-id"\t"score"\r"q1"\t"2"\t1.0\t',
        "Corpus ID\tnote\tquery_id\tscore\n2\tsure\tq1\t1",
    ],
)
def test_qrels_need_no_header_and_may_come_from_a_spreadsheet(tmp_path, text):
    (samples.beir(tmp_path) / "qrels/test.tsv").write_text(text)

    assert [(q.id, q.gold) for q in load_beir(tmp_path).questions] == [("q1", {"record": {"2": 1}})]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q1\t2\t1\nq1\t2\thigh", "line 2: expected query-id, corpus-id and a whole-number"),
        ("q1\t0\t2\t1", "line 1: expected query-id"),
        ("q1\t\t1", "line 1: expected query-id"),
        ("q9\t2\t1", "query 'q9' is not in queries.jsonl"),
    ],
)
def test_bad_qrels_are_refused(tmp_path, text, message):
    (samples.beir(tmp_path) / "qrels/test.tsv").write_text(text)

    with pytest.raises(InvalidInputError, match=message):
        load_beir(tmp_path)


def test_a_corpus_without_text_is_refused(tmp_path):
    samples.write_lines(samples.beir(tmp_path) / "corpus.jsonl", [{"_id": "2", "text": ""}])

    with pytest.raises(InvalidInputError, match="has no document with text"):
        load_beir(tmp_path)


def test_devmembench_is_labelled_by_session(tmp_path):
    benchmark = load_devmembench(samples.devmembench(tmp_path))

    assert [turn.id for turn in benchmark.scopes[0].turns] == ["S2:1", "S1:1"]
    [question] = benchmark.questions
    assert question.gold == {"session": {"S1": 1}}
    assert question.arguments == {"now": datetime(2025, 2, 1, tzinfo=UTC)}
