"""Labels: what filters select by, indexed among the terms. No term has a space, as these do."""

from harkback.storage.selection import facets

LABELLED = ("kind", "role", "author", "type")


def label(column: str, value: str) -> str:
    return f" {column} {value}"


AUTHORS = label("author", "")


def tag_label(tag: str) -> str:
    return label("facet", facets([tag], {}))


def metadata_label(key: str, value: object) -> str:
    return label("facet", facets([], {key: value}))


def labels_of(*values: str | None) -> list[str]:
    """Return a record's labels, given its values of `LABELLED` and then its facets."""
    *own, digests = values
    pairs = [*zip(LABELLED, own, strict=True), *(("facet", d) for d in (digests or "").split())]
    return [label(column, value) for column, value in pairs if value is not None]
