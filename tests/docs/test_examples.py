"""The manual's examples run, and the tutorial shows the output that its steps give."""

import doctest
import os
import re
import shlex
import sys

import click
import pytest

import harkback
from harkback.interfaces.cli.app import harkback as command_line
from tests.docs.pages import PAGES, TUTORIAL, code_blocks, name, read
from tests.support import MULTILINGUAL
from tests.support.homes import move_home
from tests.support.service import Service

SERVER = "https://memory.example.com"
# Ids, the digest in a project's prefix, times, and confidences, which differ between processors.
VARYING = re.compile(
    r"\b[0-9a-f]{16}\b|(?<=-)[0-9a-f]{8}\b|\d{4}-\d\d-\d\d( \d\d:\d\d)?|(?<=confidence )[01]\.\d\d"
)


def examples(page):
    return [block for block in code_blocks(page) if block.language == "python"]


@pytest.fixture
def run_python(tmp_path, monkeypatch):
    """Run a page's examples in an empty folder. Each sees the variables of those before it."""
    monkeypatch.chdir(tmp_path)
    names = {}
    yield lambda page, block: exec(compile("\n" * block.line + block.text, page, "exec"), names)
    for value in names.values():
        if isinstance(value, harkback.Store):
            value.close()


@pytest.fixture
def server(tmp_path, monkeypatch):
    service = Service(tmp_path / "served")
    monkeypatch.setenv("HARKBACK_TOKEN", service.token(rights="admin"))
    with service.running():
        yield service.server.url


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] if MULTILINGUAL in read(page) else [])
        for page in PAGES
        if page != TUTORIAL and examples(page)
    ],
    ids=name,
)
def test_examples_run(page, run_python, request):
    url = request.getfixturevalue("server") if "RemoteStore(" in read(page) else SERVER
    for block in examples(page):
        run_python(page, block._replace(text=block.text.replace(SERVER, url)))


def test_the_tutorial_shows_what_its_steps_print(run_python, tmp_path, monkeypatch, capsys):
    """`console` blocks hold commands and their output, and `text` blocks what Python printed."""
    home = tmp_path.resolve()
    move_home(monkeypatch, home)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)  # Commands print otherwise in a pipe.
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    (home / "trip-planner").mkdir()
    monkeypatch.chdir(home / "trip-planner")

    def assert_printed(shown):
        shown, printed = VARYING.sub("X", shown), click.unstyle("".join(capsys.readouterr()))
        printed = VARYING.sub("X", printed.replace(str(home), "/home/you").replace(os.sep, "/"))
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, printed, flags), printed

    install, *steps = code_blocks(TUTORIAL)
    assert "pip install" in install.text
    assert {block.language for block in steps} == {"console", "python", "text"}
    for block in steps:
        if block.language == "python":
            run_python(TUTORIAL, block)
        elif block.language == "text":
            assert_printed(block.text)
        else:
            for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                program, *arguments = shlex.split(command)
                assert program == "harkback"
                assert not command_line.main(arguments, standalone_mode=False)
                assert_printed(shown)
