"""BEAM, Memora, PrefEval and the everyday format."""

import os
import re
from datetime import UTC, datetime, timedelta

import pytest

from harkback import Store
from harkback.errors import InvalidInputError
from harkback.evaluation.datasets.beam import load_beam
from harkback.evaluation.datasets.everyday import load_everyday
from harkback.evaluation.datasets.memora import load_memora
from harkback.evaluation.datasets.prefeval import load_prefeval
from harkback.evaluation.storing import store_scope
from tests.evaluation import samples
from tests.support import WordEmbedder

FOLDERS = [
    (load_beam, samples.beam),
    (load_memora, samples.memora),
    (load_prefeval, samples.prefeval),
]


def test_beam_dates_each_message_by_the_last_anchor_and_cuts_plan_marks(tmp_path):
    scopes = load_beam(samples.write_tree(tmp_path, samples.beam())).scopes

    assert [scope.name for scope in scopes] == ["100K/3", "100K/11"]
    assert [[(t.text, t.at.day) for t in s.turns] for s in scopes[0].sessions] == [
        [("My rent is 700", 5), ("Write a ->-> b\nfor the arrow", 5), ("I row on Sundays", 9)],
        [("The rent rose to 750", 9)],
    ]
    assert scopes[0].questions[0].arguments == {"now": datetime(2024, 3, 9, tzinfo=UTC)}


def test_beam_labels(tmp_path):
    benchmark = load_beam(samples.write_tree(tmp_path, samples.beam()), slice(1, 2))

    assert [
        (q.id, list(q.gold.get("record", ())), list(q.outdated_ids), q.expects_nothing)
        for q in benchmark.questions
    ] == [
        ("100K/11:abstention:0", [], [], True),
        ("100K/11:knowledge_update:0", ["0", "3"], ["0"], False),
        ("100K/11:summarization:0", ["2", "1"], [], False),
    ]
    assert benchmark.notes == [
        "Sources that name no message ignored: 1.",
        "Questions whose sources name no message left out: 1.",
    ]


def test_beam_keeps_both_messages_that_share_an_id(tmp_path):
    files = samples.beam()
    files["chats/100K/3/chat.json"][1]["turns"][0][0]["id"] = 2

    benchmark = load_beam(samples.write_tree(tmp_path, files) / "chats/100K/3")

    assert list(benchmark.questions[-1].gold["record"]) == ["2", "2#2", "1"]


def test_memora_orders_by_session_id_and_takes_only_the_users_shared_turns(tmp_path):
    benchmark = load_memora(samples.write_tree(tmp_path, samples.memora()))

    [scope] = benchmark.scopes
    assert [session.id for session in scope.sessions] == ["2", "10", "11"]
    assert [turn.role for turn in scope.sessions[0].turns] == ["user", "assistant", "user"]
    assert [(q.category, list(q.gold["record"]), q.outdated_ids) for q in scope.questions] == [
        ("recommending", ["10:3"], ["2:3"]),
        ("remembering", ["2:3", "10:3"], []),
    ]
    assert benchmark.notes == [
        "Evidence that names no session ignored: 1.",
        "Questions with no gold turn, or more than 10, left out: 2.",
    ]


def test_prefeval_hides_one_preference_of_each_topic_in_filler(tmp_path):
    benchmark = load_prefeval(samples.write_tree(tmp_path, samples.prefeval()))

    places, replies, fillers = set(), set(), set()
    for scope in benchmark.scopes:
        first, second = scope.sessions
        assert second.at - first.at == timedelta(days=1)
        for session, question in zip(scope.sessions, scope.questions, strict=True):
            [place] = [n for n, t in enumerate(session.turns) if t.id in question.gold["record"]]
            assert session.turns[place].text == f"I avoid {question.query[:-1]}"
            assert [turn.role for turn in session.turns] == ["user", "assistant"] * 7
            assert max(len(turn.text) for turn in session.turns) == 600
            places.add(place)
            replies.add(session.turns[place + 1].text)
            fillers.add(session.turns[place - 1].text[0])
    assert min(len(places), len(replies), len(fillers)) > 2
    assert (len(benchmark.questions), len({q.query for q in benchmark.questions})) == (12, 10)
    assert benchmark.notes[0].endswith("topic ran out: 2.")
    assert load_prefeval(tmp_path, slice(4, 5)).scopes == benchmark.scopes[4:5]


@pytest.mark.parametrize(("load", "files"), FOLDERS)
def test_an_archive_reads_as_its_folder_does(tmp_path, load, files):
    folder = samples.write_tree(tmp_path / "set", files())
    for file in list(folder.rglob("*.json")):
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\26\7")  # As macOS leaves them.

    assert load(samples.packed(folder, tmp_path / "set.tar.xz")) == load(folder)


@pytest.mark.parametrize("load", [load_beam, load_memora, load_prefeval])
def test_a_wrong_folder_or_archive_is_refused(tmp_path, load):
    archive = samples.packed(samples.write_tree(tmp_path / "a", {"a.json": []}), tmp_path / "a.xz")
    (cut := tmp_path / "cut.tar.xz").write_bytes(archive.read_bytes()[:-90])

    for path, message in [
        (tmp_path, r"has no \S+json. Give the data set's folder"),
        (cut, "not a whole tar archive"),
        (tmp_path / "absent", "Cannot read .*absent"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            load(path)


@pytest.mark.parametrize(
    ("which", "name", "value", "message"),
    [
        (0, "chats/100K/3/chat.json", [{"turns": []}], 'nothing has a "time_anchor"'),
        (0, "chats/100K/3/chat.json", [{"turns": [], "time_anchor": "5/3"}], "May-28-2023"),
        (0, "chats/100K/4/probing_questions/probing_questions.json", {}, "4/chat.json: the arch"),
        (1, "data/quarterly/baker/conversations/session_d.json", {"session_id": 2}, "used twice"),
        (1, "data/quarterly/baker/conversations/session_d.json", {"session_id": "x"}, "whole"),
        (2, "benchmark_dataset/explicit_preference/cars.json", [], "one or more preferences"),
        (2, "benchmark_dataset/filtered_inter_turns.json", [], "one or more chats"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, which, name, value, message):
    load, files = FOLDERS[which]
    folder = samples.write_tree(tmp_path / "set", files() | {name: value})

    pattern = f"set.tar.xz/set/.*{message}".replace("/", re.escape(os.sep))
    with pytest.raises(InvalidInputError, match=pattern):
        load(samples.packed(folder, tmp_path / "set.tar.xz"))


def test_everyday_resolves_quotes_to_turns(tmp_path):
    shop, home = load_everyday(samples.write_json(tmp_path / "e.json", samples.everyday())).scopes

    fact, update, followup, unrelated, _ = shop.questions
    assert (fact.gold, fact.expects_nothing) == ({"record": {"2:3": 1}}, False)
    assert (update.quotes, update.outdated) == (
        {"queue to Kafka": "1:1"},
        {"runs on RabbitMQ": "2:1"},
    )
    assert update.outdated_ids == ["2:1"]
    assert followup.arguments == {
        "now": datetime(2025, 6, 1, tzinfo=UTC),
        "recent": [{"role": "user", "text": "On deploys"}],
    }
    assert unrelated.expects_nothing
    assert [(s.kind, s.language) for s in (shop, home)] == [("coding", "en"), ("people", "de")]


def test_everyday_reads_a_folder_of_files_as_one(tmp_path):
    shop, home = samples.everyday()["scopes"]
    samples.write_tree(tmp_path, {"a.json": {"scopes": [shop]}, "b.json": {"scopes": [home]}})

    assert [scope.name for scope in load_everyday(tmp_path, slice(1, None)).scopes] == ["home"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"quotes": ["queue"]}, r"questions\[0\].quotes\[0\]: 2 turns hold 'queue'"),
        ({"outdated": ["Pulsar"]}, "0 turns hold 'Pulsar'"),
        ({"category": "ack"}, "no quotes in the category ack"),
        ({"quotes": [], "outdated": ["Kafka"]}, '"outdated" is given without "quotes"'),
        ({"recent": [["memory", "x"]]}, "expected one of user, assistant, system, tool, not"),
        ({"recent": ["hello"]}, r"expected \[role, text\]"),
    ],
)
def test_a_wrong_everyday_label_is_refused(tmp_path, change, message):
    data = samples.everyday()
    data["scopes"][0]["questions"][0] |= change

    with pytest.raises(InvalidInputError, match=message):
        load_everyday(samples.write_json(tmp_path / "e.json", data))


def test_turns_are_stored_at_their_own_times_and_memories_as_memories(tmp_path):
    scope = load_everyday(samples.write_json(tmp_path / "e.json", samples.everyday())).scopes[0]

    with Store(tmp_path / "store", embedder=WordEmbedder()) as store:
        records = [store.get(id) for id in store_scope(store, scope)]

    assert [record.text for record in records] == [turn.text for turn in scope.turns]
    assert [(r.kind, r.author, r.session[-1], f"{r.at:%m %M}") for r in records] == [
        ("message", "Mo", "0", "03 00"),
        ("memory", None, "0", "03 01"),
        ("message", None, "0", "03 02"),
        ("message", None, "1", "05 00"),
    ]


def test_every_wrong_quote_of_the_everyday_format_is_reported(tmp_path):
    data = samples.everyday()
    first, second = data["scopes"][0]["questions"][:2]
    first["quotes"], second["quotes"] = ["no such", "nor this"], ["nor that"]

    with pytest.raises(InvalidInputError, match=r"(?s)3 errors.*no such.*nor this.*nor that"):
        load_everyday(samples.write_json(tmp_path / "e.json", data))
