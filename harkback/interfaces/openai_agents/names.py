"""The session that holds the items of an SDK session's id, which may be any string."""

import hashlib
from collections.abc import Sequence
from itertools import takewhile
from urllib.parse import quote

from harkback.core import validation
from harkback.errors import InvalidInputError, shown

_KEPT_LENGTH, _QUOTED_LENGTH = 200, 100


def session_name(prefixes: Sequence[str], id: object) -> str:
    """Return the id under the prefix. Stored names depend on this, so never change it.

    An id that cannot be a name keeps its leading segments, so that a prefix such as its user's
    still covers it. One more segment shows the rest, and a digest keeps it apart from other ids.
    """
    if isinstance(id, bool) or not isinstance(id, str | int):
        raise InvalidInputError(f"session_id is {shown(id)}. Pass a string.")
    text = id if isinstance(id, str) else str(id)
    if _is_name(name := "/".join([*prefixes, text])):
        return name
    kept = [*takewhile(_is_name, text[:_KEPT_LENGTH].split("/")[:-1])]
    rest = text.split("/", len(kept))[-1][:_QUOTED_LENGTH]
    quoted = quote(rest, safe="", errors="surrogatepass")[:_QUOTED_LENGTH]
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
    return validation.session_name("/".join([*prefixes, *kept, f"{quoted}%%{digest}"]))


def _is_name(name: str) -> bool:
    try:
        validation.session_name(name)
    except InvalidInputError:
        return False
    return True
