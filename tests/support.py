"""Tiny deterministic models, for tests in which ranking quality does not matter."""

import re
import zlib

import numpy as np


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
            seed = zlib.crc32(self.synonyms.get(word, word).encode())
            vector += np.random.default_rng(seed).standard_normal(self.dimensions)
        return vector


def texts(records):
    return [record.text for record in records]
