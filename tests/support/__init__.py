"""Helpers that many tests share: tiny deterministic models, child processes and polling."""

import functools
import re
import subprocess
import sys
import textwrap
import time
import zlib
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class WordEmbedder:
    """A hashed bag of words. `synonyms` lets a test match by meaning and not by keyword."""

    def __init__(self, name="test/words", dimensions=128, synonyms=None):
        self.name = name
        self.dimensions = dimensions
        self.synonyms = synonyms or {}
        self.embedded = []

    def embed_documents(self, texts):
        self.embedded += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        vector = np.zeros(self.dimensions)
        for word in re.findall(r"\w+", text.lower()):
            vector += _direction(self.synonyms.get(word, word), self.dimensions)
        return vector


@functools.cache
def _direction(word, dimensions):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimensions)


def texts(records):
    return [record.text for record in records]


class TableEmbedder:
    """An embedder that gives each text the vector that the test chose for it."""

    name = "test/table"

    def __init__(self, table, otherwise=None):
        self.table = table
        self.otherwise = otherwise
        self.dimensions = len(next(iter(table.values())))

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return self.table[text] if text in self.table else self.otherwise(text)


class FavouringReranker:
    """A reranker that prefers passages that end with `ending`, and records its inputs."""

    def __init__(self, ending):
        self.ending = ending
        self.shown = []

    def score(self, query, passages):
        self.shown.append((query, list(passages)))
        return [float(passage.endswith(self.ending)) for passage in passages]


def snapshot(folder):
    """Return the bytes of every file under a folder, by path."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def python(code, *arguments, **options):
    """Start another process that can import the tests' helpers."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, **options)


def output_of(process):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0
    return output
