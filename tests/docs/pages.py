"""Find the manual's pages and their parts."""

import re
import textwrap
from typing import NamedTuple

from tests.support import ROOT

README = ROOT / "README.md"
DOCS = ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
TUTORIAL = DOCS / "tutorial.md"
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    text: str
    line: int


def read(page):
    return page.read_text(encoding="utf-8")


def name(page):
    return page.relative_to(ROOT).as_posix()


def code_blocks(page):
    text = read(page)
    return [
        Block(match[1], textwrap.dedent(match[2]), text.count("\n", 0, match.start(2)))
        for match in FENCE.finditer(text)
    ]


def prose(page):
    return FENCE.sub("", read(page))
