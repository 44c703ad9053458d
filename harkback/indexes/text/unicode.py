"""Unicode normalisation in linear time."""

import unicodedata
from typing import Literal

from harkback.indexes.text.patterns import lazy_regex

# More than a chunk or a title can hold, even decomposed, so no stored term depends on this.
_LONGEST_RUN = 2048
_RUN_OF_MARKS = lazy_regex(rf"[\p{{M}}\uff9e\uff9f]{{1,{_LONGEST_RUN}}}")


def normalised(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """`unicodedata` sorts a run of combining marks in quadratic time, so a very long one is cut."""
    if len(text) <= _LONGEST_RUN:
        return unicodedata.normalize(form, text)
    cuts = [run.end() for run in _RUN_OF_MARKS.finditer(text) if len(run[0]) == _LONGEST_RUN]
    spans = zip([0, *cuts], [*cuts, len(text)], strict=True)
    return "".join(unicodedata.normalize(form, text[start:stop]) for start, stop in spans)
