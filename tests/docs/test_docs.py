"""The docs' examples run, their links lead somewhere, and the command reference is current."""

import json
import os
import re
from pathlib import Path

import click
import pytest

import harkback
from tests.support import ROOT, output_of, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
REFERENCE = ROOT / "docs" / "commands.md"


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(read(p))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    try:
        for example in EXAMPLE.finditer(read(page)):
            lines_before = "\n" * read(page).count("\n", 0, example.start(1))
            exec(compile(lines_before + example[1], page, "exec"), names)
    finally:
        for value in names.values():
            if isinstance(value, harkback.Store):
                value.close()


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", read(page)):
            linked = page.parent / target if target else page
            assert linked.is_file(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", read(linked), re.M) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not anchor or anchor in slugs, (page.name, target, anchor)
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in read(PAGES[0])] == []


def test_every_export_is_documented():
    manual = "\n".join(map(read, PAGES))
    assert [name for name in harkback.__all__ if not re.search(rf"`{name}\b", manual)] == []


def help_sections(command, parent=None):
    context = click.Context(
        command, parent, command.name, terminal_width=96, **command.context_settings
    )
    assert command.help
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from help_sections(command.get_command(context, name), context)


def test_the_command_reference_is_current():
    """Run this with HARKBACK_WRITE_DOCS=1 to bring it up to date."""
    introduction = read(REFERENCE).partition("## harkback\n")[0]
    # In a new process, since click keeps the help option of the first context that a command meets.
    code = """
        from harkback.interfaces.cli.app import harkback as command
        from tests.docs.test_docs import help_sections, json
        print(json.dumps(list(help_sections(command))))
    """
    expected = introduction + "\n".join(json.loads(output_of(python(code))))
    if os.environ.get("HARKBACK_WRITE_DOCS"):
        Path(REFERENCE).write_text(expected, encoding="utf-8")
    assert read(REFERENCE) == expected
