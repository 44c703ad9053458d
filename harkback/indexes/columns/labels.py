"""Labels: what filters select by, indexed among the terms. No term has a space, as these do."""

from collections.abc import Sequence

from harkback.storage.selection import facets

LABELLED = ("kind", "role", "author", "type")


def label(column: str, value: str) -> str:
    return f" {column} {value}"


AUTHORS = label("author", "")


def tag_label(tag: str) -> str:
    return label("facet", facets([tag], {}))


def metadata_label(key: str, value: object) -> str:
    return label("facet", facets([], {key: value}))


def own_labels(values: Sequence[str | None]) -> list[str]:
    """Return a record's labels, given its values of `LABELLED`."""
    pairs = zip(LABELLED, values, strict=True)
    return [label(column, value) for column, value in pairs if value is not None]


def facet_labels(digests: str) -> list[str]:
    return [label("facet", digest) for digest in digests.split()]
