from dataclasses import asdict, dataclass, replace

import pytest

from harkback import Ranking
from harkback.errors import InvalidInputError
from harkback.evaluation import systems
from harkback.evaluation.systems import System, parse_system, parse_systems


def test_a_system_is_read_from_its_parts():
    assert parse_system("keyword") == System("keyword", "keyword", False, Ranking(), None, None)
    assert parse_system("dates=on, plain,fusion=weighted,reranker=a/b,embedder=c/d") == System(
        "dates=on,plain,fusion=weighted,reranker=a/b,embedder=c/d",
        "hybrid",
        True,
        replace(Ranking.plain(), dates=True, fusion="weighted"),
        "c/d",
        "a/b",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hybird", r"'hybird' is not known. Use hybrid, .*dates=on\|off"),
        ("dates", "'dates' is not known"),
        ("", "'' is not known"),
        ("dates=maybe", "Use on or off"),
        ("fusion=max", "Use rrf or weighted"),
        ("embedder=", "embedder has no value"),
        ("keyword,vector", "Give vector a --system of its own"),
        ("baseline,rerank", "the baseline is fixed"),
    ],
)
def test_a_bad_system_is_refused(text, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_system(text)


def test_a_numeric_setting_needs_no_code_here(monkeypatch):
    @dataclass(frozen=True)
    class Weighted:
        weight: float = 1.0

    monkeypatch.setattr(systems, "Ranking", Weighted)

    assert parse_system("weight=0.25").ranking == Weighted(0.25)
    with pytest.raises(InvalidInputError, match="Give a number"):
        parse_system("weight=nan")


def test_ablation_changes_one_setting_at_a_time_then_all():
    first, other, *variations, plain = parse_systems(["rerank,dates=off", "vector"], ablate=True)

    assert other.name == "vector"
    assert (plain.name, plain.ranking) == ("rerank,plain", Ranking.plain())
    assert {"rerank,dates=on", "rerank,dates=off,fusion=weighted"} <= {s.name for s in variations}
    for system in variations:
        assert system.rerank
        assert len(asdict(system.ranking).items() - asdict(first.ranking).items()) == 1
