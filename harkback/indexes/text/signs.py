"""The signs in a text, which terms leave out: "A+" and "A-" have the same terms."""

from harkback.indexes.text.patterns import lazy_regex

Signs = tuple[tuple[int, str], ...]

_SIGN = lazy_regex(
    r"[\p{Sm}\p{Sc}\p{So}%‰]|!(?=[\w=(])|&&"
    # A dash between two words, or at the start of a list's item, is punctuation.
    r"|(?<!\p{L})[-–](?=[\p{Sc}.]?\d)|(?<=\w)[-–](?![\w-])|(?<=\d ?)[-–*/^](?= ?\d)"
)


def signs(text: str) -> Signs:
    """Return each sign, after the number of spaces before it."""
    text, spaces, counted, placed = " ".join(text.split()), 0, 0, []
    for found in _SIGN.finditer(text):
        spaces += text.count(" ", counted, counted := found.start())
        placed.append((spaces, found[0]))
    return tuple(placed)
