"""The worked examples of CONTRIBUTING.md apply to today's source, and do what they say."""

import re
import shutil
import subprocess
import sys

from tests.docs.pages import code_blocks
from tests.support import ROOT


def apply(patch, root):
    """Apply a diff without line numbers. Each hunk's context must occur exactly once."""
    for section in re.split(r"^--- ", patch, flags=re.MULTILINE)[1:]:
        name, _, hunks = section.partition("\n")
        text = (root / name).read_text(encoding="utf-8") if (root / name).exists() else ""
        for hunk in hunks.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            before = "".join(line[1:] for line in lines if line[0] != "+")
            assert text.count(before) == 1, (name, before)
            text = text.replace(before, "".join(line[1:] for line in lines))
        (root / name).write_text(text, encoding="utf-8")


def test_the_worked_examples_work(tmp_path):
    shutil.copytree(ROOT / "harkback", tmp_path / "harkback")
    blocks = code_blocks(ROOT / "CONTRIBUTING.md")
    assert [block.language for block in blocks] == ["diff", "python"] * 4
    for patch in blocks[::2]:
        apply(patch.text, tmp_path)
    front_ends = """
from harkback.interfaces.cli.commands.recall import recall
from harkback.interfaces.http.routes.search import RankingSwitches, Recall

assert "--source-id" in [option.opts[0] for option in recall.params]
assert "source_id" in Recall.model_fields and "recency" in RankingSwitches.model_fields
"""
    program = "\n".join([*(block.text for block in blocks[1::2]), front_ends])
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
