"""The manual's links lead somewhere, its references are current, and its figures agree."""

import os
import re

import pytest

import harkback
from tests.docs import command_reference, python_reference
from tests.docs.pages import DOCS, PAGES, README, name, prose, read
from tests.support import ROOT

INDEX = DOCS / "README.md"
PYTHON = DOCS / "reference" / "python.md"
COMMANDS = DOCS / "reference" / "commands.md"
MARKER = "<!-- Generated from here on. To update: HARKBACK_WRITE_DOCS=1 pytest tests/docs -->"


def links(page):
    """Yield the file and the anchor of each link within the project."""
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_links_lead_somewhere():
    broken = [
        (name(page), linked, anchor)
        for page in [*PAGES, *ROOT.glob("CONTRIBUTING.md")]
        for linked, anchor in set(links(page))
        if not linked.exists() or (anchor and anchor not in anchors(linked))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    listed = {linked for linked, _ in links(INDEX)}
    assert [name(page) for page in PAGES if page.resolve() not in listed] == [
        name(README),
        name(INDEX),
    ]


@pytest.mark.parametrize(
    ("page", "generate"),
    [(PYTHON, python_reference.generate), (COMMANDS, command_reference.generate)],
    ids=["python", "commands"],
)
def test_the_generated_reference_is_current(page, generate):
    introduction = read(page).partition(MARKER)[0]
    expected = introduction + "\n\n".join([MARKER, *generate()]) + "\n"
    if os.environ.get("HARKBACK_WRITE_DOCS"):
        page.write_text(expected, encoding="utf-8")
    assert read(page) == expected, "Run HARKBACK_WRITE_DOCS=1 pytest tests/docs"


def test_every_export_is_documented():
    assert [each for each in harkback.__all__ if each.lower() not in anchors(PYTHON)] == []


@pytest.mark.parametrize("page", [PYTHON, COMMANDS], ids=name)
def test_the_generated_reference_names_no_internal_module(page):
    public = {*python_reference.ADAPTERS, *(f"harkback.{each}" for each in harkback.__all__)}
    assert set(re.findall(r"\bharkback(?:\.\w+)+", read(page))) <= public


def table_cells(page):
    """Map (row label, column heading) to the cell's figure, without any interval after it."""
    cells = {}
    for table in re.findall(r"(?:^\|.*\n)+", prose(page), re.MULTILINE):
        headings, _, *rows = (line.split("|")[1:-1] for line in table.splitlines())
        for label, *row in rows:
            for heading, cell in zip(headings[1:], row, strict=True):
                cells[label.strip(), heading.strip()] = cell.partition("(")[0].strip(" *")
    return cells


def test_the_readmes_figures_are_those_of_the_benchmarks():
    quoted, measured = table_cells(README), table_cells(DOCS / "explanation" / "benchmarks.md")
    assert quoted
    assert quoted == {place: measured.get(place) for place in quoted}
