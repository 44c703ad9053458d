"""The speed benchmark still runs, and the systems that it times still find things."""

import itertools
import json
import lzma
import random
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from eval.speed.__main__ import main
from eval.speed.bench import Bench, Settings
from eval.speed.filters import filtered
from eval.speed.report import line
from eval.speed.results import HARKBACK, LANCEDB, compared, faster
from eval.speed.rows import GROUPS
from eval.speed.shapes import Query
from eval.speed.texts import session_of, time_of
from harkback.retrieval.query.dates import find_dates

PLANTED = "My narwhal is called Quillon."
QUESTION = "What is my narwhal called?"


def write_data(folder):
    """Too little text for a thousand records, so that it must be recombined."""
    choose = random.Random(0).choices
    words = [f"word{number}" for number in range(300)]

    def sentence(end):
        return " ".join(choose(words, k=8)).capitalize() + end

    def chat():
        return [
            {"role": "user", "content": f"{sentence('.')} {sentence('?')}"},
            {"role": "assistant", "content": " ".join(sentence(".") for _ in range(45))},
        ]

    chats = [[{"role": "user", "content": PLANTED}], *(chat() for _ in range(40))]
    date = "2023/05/20 (Sat) 02:21"
    entry = {
        "question_id": "q",
        "question": QUESTION,
        "question_type": "single-session-user",
        "question_date": date,
        "answer_session_ids": ["0"],
        "haystack_session_ids": [str(number) for number in range(len(chats))],
        "haystack_dates": [date] * len(chats),
        "haystack_sessions": chats,
    }
    (folder / "longmemeval_s_half.json.xz").write_bytes(lzma.compress(json.dumps([entry]).encode()))
    conversation = {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [{"dia_id": "D1:1", "speaker": "Ann", "text": PLANTED}],
    }
    qa = [{"question": QUESTION, "category": 4, "evidence": ["D1:1"]}]
    sample = {"sample_id": "c", "conversation": conversation, "qa": qa}
    (folder / "locomo10.json").write_text(json.dumps([sample]))


@pytest.mark.slow
def test_a_tiny_run_is_reported_and_both_systems_find_a_planted_record(tmp_path):
    write_data(tmp_path)
    out, work = tmp_path / "out", tmp_path / "work"
    folders = ["--data", str(tmp_path), "--out", str(out), "--work", str(work)]
    tiny = "--rows sizes,writes --sizes 1000 --peers lancedb --peer-index sq"
    result = CliRunner().invoke(main, [*folders, *tiny.split(), "--queries", "2"])
    assert result.exit_code == 0, (result.output, result.exception)

    first = json.loads((out / "speed.json").read_text())["rows"][0]
    assert {name: len(times) for name, times in first["samples"].items()} == {
        HARKBACK: 2,
        LANCEDB: 2,
    }
    assert result.stdout in (out / "speed.md").read_text()
    assert LANCEDB in ElementTree.parse(out / "speed.svg").getroot().itertext()

    bench = Bench(Settings([1000], ["lancedb"], 2, "auto", "sq", 1), tmp_path, work)
    corpus = bench.sized(1000)
    with closing(bench.harkback(corpus)) as ours, closing(bench.lancedb(corpus)) as peer:
        assert ours.store.stats().records == 1000, "the writes must go to a copy"
        assert corpus.queries[0].text == QUESTION
        window = [record for record in corpus.records()[100:200] if record.role == "user"]
        narrow = replace(corpus.queries[0], role="user", between=(window[0].at, window[-1].at))
        for system in (ours, peer):
            assert system.search(corpus.queries[0])[0] == PLANTED
            assert set(system.search(narrow)) == {record.text for record in window}
        queries = corpus.queries[:3]
        exactly = [peer.nearest(query, exactly=True) for query in queries]
        assert peer.true_nearest(queries) == exactly

    with closing(GROUPS["erasure"](bench)) as rows:
        complete, during = itertools.islice(rows, 2)
    assert complete.against == "a bare VACUUM"
    assert "during an erasure" in during.title
    with closing(bench.harkback(corpus)) as ours:
        assert ours.store.stats().records == 1000, "the erasures must go to a copy"


def test_the_peer_is_given_the_dates_that_prefixes_and_a_named_month_stand_for():
    size = 100_000
    rows = filtered([Query(QUESTION, time_of(size))] * 5, size)
    query = rows["under prefixes that hold 10,000"][0]
    under = [n for n in range(size) if session_of(n).rpartition("/")[0] in query.prefixes]
    assert len(under) == under[-1] - under[0] + 1 == 10_000
    assert query.implied_dates == (time_of(under[0]), time_of(under[-1]))
    assert len({query.between for query in rows["dates that hold 1%"]}) == 5
    for query in rows["a month named in the query"]:
        [period], (since, until) = find_dates(query.text, query.now).periods, query.implied_dates
        assert time_of(0) <= since < time_of(size)
        assert (period.start, period.stop) == (since, until + timedelta(seconds=1))


def test_a_row_says_when_its_target_is_missed_and_when_the_peer_wins():
    def ending(ours):
        # The peer stopped early, so Harkback's later times do not count.
        times = {HARKBACK: [ours, 99.0, 99.0], LANCEDB: [8.0]}
        return line(compared("Recall", times, LANCEDB, faster(4))).split(" | ", 4)[-1]

    assert ending(2.0) == "4.00x faster | 4x faster | met |"
    assert ending(4.0) == "2.00x faster | 4x faster | **missed** |"
    assert ending(16.0) == "2.00x | 4x faster | **missed**, **peer wins** |"
