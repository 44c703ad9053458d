"""What the models read of a record: each chunk, with who said it or what it is called."""

from harkback.indexes.text.chunking import chunk_spans


def passage(chunk: str, author: str | None = None, title: str | None = None) -> str:
    # People say "I", and questions use their names.
    heading = (f"{title}\n" if title else "") + (f"{author}: " if author else "")
    return heading + chunk.strip()


def passages(text: str, author: str | None = None, title: str | None = None) -> list[str]:
    return [passage(text[start:stop], author, title) for start, stop in chunk_spans(text)]
