from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harkback.retrieval.query.cues import named_authors
from harkback.retrieval.query.dates import find_dates

NOW = datetime(2024, 3, 13, 12, tzinfo=UTC)  # A Wednesday.


def find_periods(query, now):
    return find_dates(query, now).periods


@pytest.mark.parametrize(
    ("query", "first_day", "stop_day"),
    [
        ("what happened in May?", "2023-05-01", "2023-06-01"),
        ("plans in May 2021", "2021-05-01", "2021-06-01"),
        ("Sept. 2020", "2020-09-01", "2020-10-01"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-09"),
        ("the 3rd of February", "2024-02-03", "2024-02-04"),
        ("on December 24th", "2023-12-24", "2023-12-25"),
        ("October 13, 2022", "2022-10-13", "2022-10-14"),
        ("logs from 2023-11-05.", "2023-11-05", "2023-11-06"),
        ("in 2019", "2019-01-01", "2020-01-01"),
        ("yesterday's error", "2024-03-12", "2024-03-13"),
        ("the day before yesterday", "2024-03-11", "2024-03-12"),
        ("last week", "2024-03-04", "2024-03-11"),
        ("last weekend", "2024-03-09", "2024-03-11"),
        ("last Wednesday", "2024-03-06", "2024-03-07"),
        ("last month", "2024-02-01", "2024-03-01"),
        ("this year", "2024-01-01", "2025-01-01"),
        ("last summer", "2023-06-01", "2023-09-01"),
        ("10 days ago", "2024-03-03", "2024-03-04"),
        ("two months ago", "2023-12-28", "2024-01-27"),
        ("in the past three weeks", "2024-02-21", "2024-03-13"),
        ("since January", "2024-01-01", "2024-03-13"),
        ("between August 11 and August 15, 2022", "2022-08-11", "2022-08-16"),
        ("the last week of August 2023", "2023-08-01", "2023-09-01"),
        ("before May", "1900-01-01", "2023-05-01"),
        ("after March 2022", "2022-04-01", "2024-03-13"),
        ("between March and May 2023", "2023-03-01", "2023-06-01"),
        ("between 2021 and 2023", "2021-01-01", "2024-01-01"),
        ("in May last year", "2023-05-01", "2023-06-01"),
        ("last June", "2023-06-01", "2023-07-01"),
        ("twenty one days ago", "2024-02-21", "2024-02-22"),
        ("in the last 24 hours", "2024-03-12", "2024-03-13"),
        ("May 3-9", "2023-05-03", "2023-05-10"),
        ("in Jan", "2024-01-01", "2024-02-01"),
        ("revenue in Q1 2026?", "2026-01-01", "2026-04-01"),
        ("the first quarter of 2026", "2026-01-01", "2026-04-01"),
        ("2023 Q4", "2023-10-01", "2024-01-01"),
        ("2023-Q2", "2023-04-01", "2023-07-01"),
        ("2023Q2", "2023-04-01", "2023-07-01"),
        ("Q2/2023", "2023-04-01", "2023-07-01"),
        ("Q3 '22", "2022-07-01", "2022-10-01"),
        ("3Q22", "2022-07-01", "2022-10-01"),
        ("Q1 last year", "2023-01-01", "2023-04-01"),
        ("the Q3 roadmap", "2023-07-01", "2023-10-01"),
        ("Q1's goals", "2024-01-01", "2024-04-01"),
        ("last Q1", "2023-01-01", "2023-04-01"),
        ("in the 2nd quarter", "2023-04-01", "2023-07-01"),
        ("the last quarter of 2022", "2022-10-01", "2023-01-01"),
        ("last quarter", "2023-10-01", "2024-01-01"),
        ("this quarter", "2024-01-01", "2024-04-01"),
        ("since Q4", "2023-10-01", "2024-03-13"),
        ("before Q2 2023", "1900-01-01", "2023-04-01"),
        ("Q2-Q3 2022", "2022-04-01", "2022-10-01"),
        ("between Q1 and Q3 2022", "2022-01-01", "2022-10-01"),
        ("from Q4 2021 to Q1 2023", "2021-10-01", "2023-04-01"),
        ("H2 2023", "2023-07-01", "2024-01-01"),
        ("the first half of last year", "2023-01-01", "2023-07-01"),
        ("the second half of the year", "2023-07-01", "2024-01-01"),
    ],
)
def test_a_named_period(query, first_day, stop_day):
    period = find_periods(query, NOW)[0]
    assert (f"{period.start:%F}", f"{period.stop:%F}") == (first_day, stop_day)
    assert period.strength == 1


@pytest.mark.parametrize(
    "query",
    [
        "port 9077",
        "port 2049",
        "may I come in?",
        "this may help",
        "these 2 may fail",
        "step 3 of march_forward",
        "what did April say?",
        "in June's garden",
        "CVE-2021-04-17x and release-2023-11",
        "a batch of 2000 rows",
        "the spring in the lock",
        "on 31 February",
        "done in 2000 ms",
        "100000 years ago",
        "9999 years ago",
        "the last Spring Boot upgrade",
        "after 2000 retries",
        "from 2048 to 4096",
        "1 and 2 may fail",
    ],
)
def test_what_is_not_a_date(query):
    assert find_periods(query, NOW) == []


def test_a_month_without_a_year_also_faintly_means_earlier_years():
    periods = find_periods("in May", NOW)
    assert [(p.start.year, p.strength) for p in periods[:3]] == [
        (2023, 1),
        (2022, 0.5),
        (2021, 0.5),
    ]


def test_days_begin_in_the_time_zone_of_now():
    tokyo = timezone(timedelta(hours=9))
    (period,) = find_periods("yesterday", datetime(2024, 3, 13, 1, tzinfo=tokyo))
    assert period.start == datetime(2024, 3, 11, 15, tzinfo=UTC)


WORDS = "in since between from and last this past May February 29 31 0 9999 2024 2024-13-45 a week"
phrases = st.lists(
    st.sampled_from([*WORDS.split(), "years ago", "winter", "yesterday"]), max_size=6
)


@given(phrases, st.sampled_from([NOW, datetime.min, datetime.max]))
def test_no_phrase_raises_at_any_now(words, now):
    assert all(p.start <= p.stop for p in find_periods(" ".join(words), now.replace(tzinfo=UTC)))


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("what did ana's dog eat?", ["Ana Reis", "Ana Silva"]),
        ("what did Ana Silva tell Will?", ["Ana Silva", "Will"]),
        ("Will it rain? it will, may I say", []),
        ("a banana", []),
        ("mark's dog", ["Mark"]),
        ("raise max retries and mark it done", []),
        ("review the code", []),
        ("what did Zoë say", ["zoë_92"]),
        ("王伟说了什么", ["王伟"]),
    ],
)
def test_named_authors(query, named):
    people = ["Ana Silva", "Ana Reis", "Will", "May", "Mark", "Max", "zoë_92", "王伟"]
    assert named_authors(query, [*people, "code-reviewer"]) == named


def test_a_query_full_of_dates_gives_few_periods():
    days = " ".join(f"{2000 + n % 20}-{n % 12 + 1:02}-{n % 28 + 1:02}" for n in range(400))
    assert len(find_periods("in May " * 500 + days, NOW)) == 30


@pytest.mark.parametrize(
    "query",
    [
        "style the H1",
        "the first half of the match",
        "the first quarter of the book",
        "a quarter cup of sugar",
        "Q5 2023",
        "H3 2023",
        "the Q4_K_M weights",
        "open q1.sql",
        "a quarter of an hour",
    ],
)
def test_what_only_looks_like_a_quarter_is_no_period(query):
    assert find_periods(query, NOW) == []
