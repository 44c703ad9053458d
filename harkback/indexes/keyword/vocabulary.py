"""What a source of candidates tells about a scope's terms, so that a query can be respelled."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Vocabulary(NamedTuple):
    has: Callable[[str], bool]
    """Returns whether a visible record of the scope has a term, whatever the recall's filters."""
    starting_with: Callable[[str], Sequence[str]]
    """Lists terms by prefix. Some may be of invisible records, so use none without `has`."""
    is_author: Callable[[str], bool]
    """Returns whether a word names the author of a visible record. Authors are not terms."""
