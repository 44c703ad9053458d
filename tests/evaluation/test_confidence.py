import random
import re
from statistics import fmean

import pytest

from harkback import Ranking, evaluate
from harkback.evaluation.reports.page import html_report

pytestmark = pytest.mark.sqlite_only

WORDS = ["kiln", "teapot", "cello", "sofa", "sourdough", "bees", "hotel", "ferry", "tulip"]


@pytest.fixture
def questions(store):
    draw = random.Random(0)
    texts = [" ".join(draw.sample(WORDS, 4)) for _ in range(40)]
    records = store.session("chat").add_many([{"text": text} for text in texts])
    asked = [
        {"query": " ".join(record.text.split()[: 2 + n % 3]), "records": [record.id, records[n].id]}
        for n, record in enumerate(records[-12:])
    ]
    return [*asked, *({"query": query, "nothing": True} for query in ("zeppelin", "kiln zeppelin"))]


@pytest.mark.parametrize("fitted", [True, False])
def test_each_point_is_what_recall_gives_with_that_threshold(store, questions, fitted):
    system = f"fitted={'on' if fitted else 'off'}"

    results = evaluate(questions, ["baseline", system], store=store, k=3)

    curve = results.confidence
    assert (curve.system, curve.answerable, curve.unanswerable) == (system, 12, 2)
    assert len({point.missed for point in curve.points}) > 2
    recall = results.systems[1].overall.metrics["recall@3"].mean
    assert curve.points[0].missed == pytest.approx(100 - recall)
    for point in curve.points:
        options = {"min_confidence": point.min_confidence, "ranking": Ranking(fitted=fitted)}
        given = [{hit.id for hit in store.recall(q["query"], k=3, **options)} for q in questions]
        pairs = [
            (set(q.get("records", ())), hits) for q, hits in zip(questions, given, strict=True)
        ]
        assert (point.missed, point.wrong_hits, point.wrongly_answered) == pytest.approx(
            (
                fmean(100 * len(gold - hits) / len(gold) for gold, hits in pairs if gold),
                fmean(len(hits - gold) for gold, hits in pairs),
                fmean(100 * bool(hits) for gold, hits in pairs if not gold),
            )
        )


def test_the_reports_show_the_curve(store, questions):
    with_none, without = (evaluate(each, store=store) for each in (questions, questions[:12]))

    assert with_none.questions == without.questions == 12
    assert "min_confidence for hybrid (12 questions with an answer, 2 with none)" in str(with_none)
    assert "Missed against wrongly answered" in html_report(with_none)
    assert "Missed against wrong hits" in html_report(without)
    assert "wrongly answered" not in html_report(without)


def test_the_curve_has_its_systems_name_and_colour(store, questions):
    page = html_report(evaluate(questions, ["baseline", "keyword"], store=store))

    colour = re.search(r'stroke="(#\w+)"[^>]*></svg> keyword', page)[1]
    plots = page.split("Choosing min_confidence for keyword")[1].split("<table>")[0]
    assert set(re.findall(r'"(#\w+)"', plots)) == {colour}


def test_with_only_gold_sessions_their_records_are_right(store, questions):
    results = evaluate([{"query": "kiln", "sessions": "chat"}], store=store)

    first = results.confidence.points[0]
    assert (first.missed, first.wrong_hits, first.precision) == (0, 0, 100)


def test_a_system_without_confidences_has_no_curve(store, questions):
    assert evaluate(questions, "baseline", store=store).confidence is None
