"""Regular expressions that compile at their first use."""

import importlib
import pkgutil
import re

import pytest

from harkback.indexes import text
from harkback.indexes.text.patterns import _LazyPattern, lazy_re
from harkback.retrieval import query


def test_a_pattern_is_compiled_only_when_it_is_used():
    broken = lazy_re("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("text")


def test_a_pattern_keeps_its_flags():
    assert lazy_re("tea", re.IGNORECASE).findall("Tea or TEA") == ["Tea", "TEA"]


@pytest.mark.parametrize("package", [text, query])
def test_every_lazy_pattern_compiles(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        for value in vars(importlib.import_module(found.name)).values():
            if isinstance(value, _LazyPattern):
                value.search("")
