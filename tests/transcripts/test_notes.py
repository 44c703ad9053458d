"""The front matter of Markdown notes."""

import os
from datetime import UTC, datetime

import pytest

from harkback import import_transcripts
from harkback.transcripts.formats import front_matter
from tests.support.transcripts import START

pytestmark = [pytest.mark.sqlite_only, pytest.mark.local]

MAY = datetime(2024, 5, 6, tzinfo=UTC)
BOMB = "a0: &a0 [tea]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.fixture
def read(store, tmp_path):
    def read(matter):
        text = f"---\n{matter}\n---\n# Heading\nSoup"
        (path := tmp_path / "a.md").write_bytes(text.encode())
        os.utime(path, (START.timestamp(), START.timestamp()))
        report = import_transcripts(store, path, defer=True)
        (note,) = store.records()
        assert note.text == text or "<private>" in text
        found = {"title": note.title, "tags": note.tags, "at": note.at}
        usual = {"title": "Heading", "tags": [], "at": START}
        return {name: one for name, one in found.items() if one != usual[name]}, report

    return read


@pytest.mark.parametrize(
    ("matter", "expected"),
    [
        ("title: >-\n  A long\n  lunch", {"title": "A long lunch"}),
        ("title: 'Ana''s [draft]' # or not", {"title": "Ana's [draft]"}),
        ('"Title": "Caf\\u00e9 \\ud83d"', {"title": "Café \ufffd"}),
        ("title: No\ntags: [1.10, on, 010]", {"title": "No", "tags": ["1.10", "on", "010"]}),
        ("tags: [home] # todo\ndate: 2024-05-06 # checked", {"tags": ["home"], "at": MAY}),
        ("title: ~\ntags: null\ndate:", {}),
        ("tags:\n# why\n- '#a'\n-\n- b, c\n- 'null'\n- a", {"tags": ["a", "b, c", "null"]}),
        ("tags: home, tea\ncreated: [[2024-05-06]]", {"tags": ["home", "tea"], "at": MAY}),
        ("author:\n  title: Dr\nnote: |\n  date: 2020-01-01", {}),
        ("date: 202405061030", {"at": MAY.replace(hour=10, minute=30)}),
        ("date: 2024-05-06 02:00:00 +0200\n...\n# End", {"at": MAY, "title": "End"}),
        ("title: !!python/name:os.getcwd Lunch", {"title": "Lunch"}),
        (f"{BOMB}tags: &all [*a60, *all]", {"tags": ["tea"]}),
        ("Only a line between two rules", {}),
        ("tags: #home, #tea", {"tags": ["home", "tea"]}),
        ("tags: #home #tea # todo", {"tags": ["home", "tea"]}),
        ("tags: home, #tea", {"tags": ["home", "tea"]}),
        ("tags:\n  - #home\n\n# why\n  - tea", {"tags": ["home", "tea"]}),
        ("tags: ['a, #b'] #todo", {"tags": ["a, #b"]}),
        ("title: !big thing\ntags: !a, b", {"title": "!big thing", "tags": ["!a", "b"]}),
        ("title: &more things", {"title": "&more things"}),
        ("title: &name Lunch\nalso: *name", {"title": "Lunch"}),
        ("title: 'Fix #42'", {"title": "Fix #42"}),
        ("date:\n  updated: 2025-01-01\n  created: 2024-05-06", {"at": MAY}),
        ("date: {updated: 2025-01-01}", {}),
        ("tags: [a, <private>b, c</private>]\nx: <private>\ntitle: d\n</private>", {"tags": ["a"]}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_front_matter_is_yaml_whose_values_stay_as_typed(read, matter, expected):
    found, report = read(matter)
    assert (found, report.errors, report.skipped) == (expected, [], [])


@pytest.mark.parametrize(
    ("matter", "expected"),
    [
        ("title: Plan: part 2", {"title": "Plan: part 2"}),
        ("title: [Draft] Plan", {"title": "[Draft] Plan"}),
        ("tags: [#home, #tea]", {"tags": ["home", "tea"]}),
        ("tags:\n\t- home\n\t- tea", {"tags": ["home", "tea"]}),
        ("by: @ana\ntitle: >-\n  Lunch\ntags: [a] # b", {"title": "Lunch", "tags": ["a"]}),
        ('by: "\\UFFFFFFFF"', {}),
        ("title: Lunch\t# b\ntags: [a]\t# todo", {"title": "Lunch", "tags": ["a"]}),
        ("tags: [#a] # todo", {"tags": ["a"]}),
        ("tags: " + "[" * 17 + "a" + "]" * 17, {"tags": ["a"]}),
        ("by:\n" + "- " * 2000, {}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_front_matter_that_is_not_yaml_loses_nothing(read, matter, expected):
    found, report = read(f"date: 2024-05-06 # checked\n{matter}")
    assert (found, report.errors) == (expected | {"at": MAY}, [])
    assert ["not valid YAML" in remark.message for remark in report.skipped] == [True]


def test_a_field_needs_no_space_after_its_name(read):
    assert read("title:Lunch\ndate:2024-05-06")[0] == {"title": "Lunch", "at": MAY}


def test_a_title_that_a_comment_may_have_cut_is_remarked_on(read):
    found, report = read("by: Ana\ntitle: Fix issue #42")
    assert found == {"title": "Fix issue"}
    assert [(one.line, "in quotes" in one.message) for one in report.skipped] == [(3, True)]


def test_a_mistake_is_reported_with_its_line(read):
    assert read("tags: a\ntitle: b: c")[1].skipped[0].line == 3


def test_front_matter_past_the_limit_is_only_text(read, monkeypatch):
    monkeypatch.setattr(front_matter, "MAX_LENGTH", 10)
    found, report = read("title: A long lunch")
    assert (found, "over 10 characters" in report.skipped[0].message) == ({}, True)


def test_an_ambiguous_date_is_an_error_that_gives_both_readings(read):
    found, report = read("date: 04.03.2025")
    assert (found, "may be 2025-03-04 or 2025-04-03" in report.errors[0].message) == ({}, True)


@pytest.mark.parametrize(
    "date", ["{{date}}", '<% tp.date.now("YYYY-MM-DD", 0) %>', "{{date+1d}}", "${1:date}"]
)
def test_a_placeholder_for_a_date_is_only_remarked_on(read, date):
    found, report = read(f"date: {date}\ncreated: 2024-05-06")
    assert (found, report.errors) == ({"at": MAY}, [])
    assert f"'{date}' names no day" in report.skipped[0].message
