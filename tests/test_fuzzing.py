"""No input makes a parser crash, give a wrong value, or do more than linear work."""

import json
import re
import sys
from typing import Any

import pytest

from tests.support.faults.fuzzing import Parser, cpu_limit, fuzz, pump
from tests.support.faults.parsers import PARSERS
from tests.support.faults.patterns import patterns
from tests.support.faults.readers import READERS, readers
from tests.support.faults.worst_cases import IN_PATTERNS, IN_PYTHON, IN_SCANS
from tests.support.transcripts import request, vscode

NAMES = [*(parser.name for parser in PARSERS), *READERS]
_STRUCTURE = re.compile(r"type|role|kind|sender|source|event|^k|recipient|[iI]d$|_at$")


@pytest.fixture(scope="module")
def parsers(tmp_path_factory):
    with readers(tmp_path_factory.mktemp("fuzzing")) as found:
        yield {parser.name: parser for parser in (*PARSERS, *found)}


@pytest.fixture(autouse=True)
def _a_hang_fails():
    with cpu_limit(30):
        yield


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("scale", [1, pytest.param(6, marks=pytest.mark.slow)])
def test_changed_samples_are_read_or_refused(parsers, name, scale):
    fuzz(parsers[name], seed=scale, cases=scale * (6 if name in READERS else 80))


@pytest.mark.slow
@pytest.mark.parametrize("case", IN_PYTHON)
def test_four_times_the_input_runs_about_four_times_the_lines(parsers, case):
    name, make = IN_PYTHON[case]

    def lines_run(given):
        count, before = 0, sys.gettrace()

        def trace(*_):
            nonlocal count
            count += 1
            return trace

        sys.settrace(trace)
        try:
            parsers[name].run(given)
        finally:
            sys.settrace(before)
        return count

    parsers[name].run(make(1))  # Imports and compiles what it needs.
    none, few, many = (lines_run(make(count)) for count in (1, 41, 161))
    assert many - none < 4.2 * (few - none)


@pytest.mark.parametrize("case", IN_PATTERNS)
def test_an_input_ends_on_which_a_quadratic_pattern_would_seem_to_hang(parsers, case):
    name, make = IN_PATTERNS[case]
    parsers[name].run(make(1_000_000))  # `_a_hang_fails` is the check.


def test_an_input_ends_on_which_a_quadratic_scan_would_seem_to_hang(parsers):
    """The other scans take many seconds at a size that would tell, so only the soak runs them."""
    name, make = IN_SCANS["a long folder"]
    parsers[name].run(make(50_000))


def _with_surrogates(value: Any, key: str = "") -> Any:
    """End each text with a lone surrogate, but for those that give a file its structure."""
    if isinstance(value, dict):
        return {name: _with_surrogates(one, name) for name, one in value.items()}
    if isinstance(value, list):
        return [_with_surrogates(one, key) for one in value]
    is_text = isinstance(value, str) and not _STRUCTURE.search(key)
    return value.replace("Why", "Wh\udc00y") + "\ud83d" if is_text else value


@pytest.mark.parametrize("name", READERS)
def test_each_reader_stores_texts_that_have_lone_surrogates(parsers, name):
    added = parsers[name].check(_with_surrogates(READERS[name]))
    assert added or name.startswith("mem0")  # A memory is imported once, under whichever prefix.


@pytest.mark.parametrize("text", ["[12345.5e-7]", '[{"a": "\\ ", "b": 1}, {"a": "", "b": 2}]'])
def test_json_reads_the_same_wherever_a_block_ends(parsers, text):
    parsers["JSON stream"].check(text)


def test_a_vscode_log_cannot_build_a_value_too_deep_to_store(parsers):
    tool = {"kind": "toolInvocationSerialized", "toolSpecificData": {"rawInput": [{}]}}
    path = ["requests", 0, "response", 0, "toolSpecificData", "rawInput", 0]
    deep = json.loads('{"a":' * 190 + "{}" + "}" * 190)
    deeper = [{"kind": 1, "k": path + ["a"] * 190 * n, "v": deep} for n in range(9)]
    parsers["vscode-log"].check([{"kind": 0, "v": vscode(request("Why?", [tool], 0))}, *deeper])


def test_the_fuzzer_finds_a_crash_and_quadratic_work():
    work: list[Any] = [0]

    def costing(power):
        return Parser("a", ("errors.py",), ["abc"], lambda text: work.append(len(text) ** power))

    with pytest.raises(AssertionError, match="JSONDecodeError"):
        fuzz(Parser("a", ("errors.py",), ["[1]"], json.loads), 1, 20)
    pump(costing(1), 1, 3, lambda: sum(work))
    with pytest.raises(AssertionError, match="It takes"):
        pump(costing(2), 1, 3, lambda: sum(work))


@pytest.mark.slow
def test_the_soak_has_a_matching_example_of_the_patterns():
    found = list(patterns())
    assert len(found) > 50
    assert sum(not any(map(one.run, one.samples)) for one in found) < len(found) / 10
