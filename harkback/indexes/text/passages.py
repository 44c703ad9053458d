"""Passages, the input of embedders and rerankers: a chunk with its record's title and author."""

from harkback.indexes.text.chunking import chunk_spans


def passage(chunk: str, author: str | None = None, title: str | None = None) -> str:
    # The author is included because people write "I", while questions use their names.
    heading = (f"{title}\n" if title else "") + (f"{author}: " if author else "")
    return heading + chunk.strip()


def passages(text: str, author: str | None = None, title: str | None = None) -> list[str]:
    return [passage(text[start:stop], author, title) for start, stop in chunk_spans(text)]
