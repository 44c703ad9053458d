"""Each regular expression of the parsers as a parser of its own, since few inputs reach one."""

import importlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any

import harkback
from tests.support.faults.fuzzing import Parser

_SOURCES = (
    *("textio/*.py", "transcripts/formats/*.py", "core/touched/*.py", "retrieval/query/dates.py"),
    *(f"transcripts/{name}.py" for name in ("document", "own_output", "private", "times")),
    *("interfaces/connect/jsonc.py", "interfaces/connect/toml_servers.py"),
)
_MEMBERS = {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " \n"}
# These only get a text of bounded length, or one that another parser has accepted.
_GUARDED = ("json_stream._WRAPPER", "dates._RELATION", "toml_servers._TOKEN")


def patterns() -> Iterator[Parser]:
    top = Path(harkback.__file__).parent
    for file in sorted(file for source in _SOURCES for file in top.glob(source)):
        path, code = file.relative_to(top), file.read_text("utf-8")
        module = importlib.import_module(".".join(["harkback", *path.with_suffix("").parts]))
        uses = re.findall(r"\b(_[A-Z_]+)\.(match|fullmatch|search|sub|find|split)", code)
        for name, method in sorted(set(uses)):
            pattern, title = getattr(module, name), f"{file.stem}.{name}"
            if isinstance(getattr(pattern, "pattern", None), str) and title not in _GUARDED:
                tree = re._parser.parse(pattern.pattern, pattern.flags)  # type: ignore[attr-defined]
                samples = ["".join(_example(Random(seed), tree)) for seed in range(30)]
                samples += [sample[:-1] for sample in samples]  # A near miss costs the most.
                run = getattr(pattern, method if method.endswith("match") else "findall")
                yield Parser(title, (path.as_posix(),), samples, run)


def _example(random: Random, tree: Iterable[tuple[Any, Any]]) -> Iterator[str]:
    """Yield the pieces of a text that the pattern is likely to match."""
    for operation, given in tree:
        match operation.name:
            case "LITERAL":
                yield chr(given)
            case "RANGE":
                yield chr(given[0])
            case "CATEGORY":
                yield random.choice(_MEMBERS.get(given.name, "a"))
            case "IN" if given[0][0].name != "NEGATE":
                yield from _example(random, [random.choice(given)])
            case "IN" | "ANY" | "NOT_LITERAL":
                yield random.choice("a ")
            case "BRANCH":
                yield from _example(random, random.choice(given[1]))
            case "SUBPATTERN" | "ASSERT":
                yield from _example(random, given[-1])
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                for _ in range(min(given[0] + random.randint(0, 2), given[1])):
                    yield from _example(random, given[2])
