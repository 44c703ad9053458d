"""What Windows does differently to a command's arguments and output."""

import io
import json
import os
from types import SimpleNamespace

import click
import pytest

from harkback.interfaces.cli import render
from harkback.textio import shell
from tests.interfaces.cli.test_app import harkback


@pytest.mark.parametrize(
    ("chosen", "printed"), [("", "é 北\n".encode()), ("cp1252", b"\xe9 \\u5317\n")]
)
def test_a_pipe_gets_utf_8_and_line_feeds_unless_the_user_chose(monkeypatch, chosen, printed):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n")
    monkeypatch.setattr(render, "sys", SimpleNamespace(platform="win32", stdout=pipe, stderr=None))
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    render.prepare_streams()
    click.echo("é 北", pipe)
    assert pipe.buffer.getvalue() == printed


def test_a_text_is_stored_as_given_and_only_files_to_import_are_expanded(tmp_path, monkeypatch):
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    for name in ("a.md", "b.md", "[ab].md"):
        (tmp_path / name).write_text(f"A note in {name}")
    options = {"cwd": tmp_path, "HARKBACK_STORE": str(tmp_path / "store")}
    for text in ("Put it on $PATH", "~", "*.md"):
        assert json.loads(harkback("add", text, "--defer", "--json", **options))["text"] == text
    for pattern, count in (("[ab].md", 1), ("?.md", 2)):
        report = harkback("import", pattern, "--no-embed", "--json", **options)
        assert json.loads(report)["added"] == count


def test_a_command_to_copy_is_quoted_for_cmd_and_powershell(monkeypatch):
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="win32"))
    words = [r"C:\memory", r"C:\Ana's memory", "", r"C:\$it's"]
    quoted = [r"C:\memory", '"C:\\Ana\'s memory"', '""', r"'C:\$it''s'"]
    assert list(map(shell.quoted, words)) == quoted
