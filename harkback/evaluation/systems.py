"""The systems to compare: recall settings like `rerank,dates=off`, or outside retrievers."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, get_args, get_type_hints

from harkback import Ranking
from harkback.errors import InvalidInputError

Retriever = Callable[..., Iterable[Any]]

BASELINE, RUN, FUNCTION = "baseline", "run", "function"
STORE_MODES = ("hybrid", "keyword", "vector")

_MODES = (*STORE_MODES, BASELINE)
_MODELS = ("embedder", "reranker")
_SWITCH = {"on": True, "off": False}


@dataclass(frozen=True)
class System:
    name: str
    mode: str
    rerank: bool
    ranking: Ranking
    # None is the default model, or the one that a user's store has.
    embedder: str | None
    reranker: str | None
    # For someone else's retriever, its TREC run or its function.
    source: Path | Retriever | None = None

    @property
    def uses_store(self) -> bool:
        return self.mode in STORE_MODES

    @property
    def is_outside(self) -> bool:
        return self.source is not None


def parse_systems(texts: Sequence[str], *, ablate: bool = False) -> list[System]:
    """Parse and deduplicate systems. `ablate` adds the first one with each setting changed."""
    systems = {system.name: system for system in map(parse_system, texts)}
    if ablate:
        systems |= {system.name: system for system in _variations(parse_system(texts[0]))}
    return list(systems.values())


def beside_harkback(systems: Sequence[System]) -> list[System]:
    """Give an outside system that has nothing to be compared with the default one."""
    alone = len(systems) == 1 and systems[0].is_outside
    chosen = [*systems, parse_system("hybrid")] if alone else list(systems)
    names = [system.name for system in chosen]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InvalidInputError(
            f"Two systems are named {repeated[0]!r}. Name each yourself, in a dictionary."
        )
    return chosen


def retriever_system(retriever: Retriever) -> System:
    name = getattr(retriever, "__name__", type(retriever).__name__).strip("<>")
    return System(name, FUNCTION, False, Ranking(), None, None, retriever)


def parse_system(text: str) -> System:
    word, _, file = (part.strip() for part in text.partition("="))
    if word == RUN and file:  # Taken whole, since a path may hold commas.
        path = Path(os.path.expanduser(file))
        return System(f"{RUN}={file}", RUN, False, Ranking(), None, None, path)
    parts = [part.strip() for part in text.split(",")]
    words = {part for part in parts if "=" not in part}
    pairs = (part.partition("=") for part in parts if "=" in part)
    settings = {name.strip(): value.strip() for name, _, value in pairs}
    if RUN in {*words, *settings}:
        raise _invalid(text, "a run is a system by itself. Write run=FILE, and nothing more")
    unknown = (words - {*_MODES, "rerank", "plain"}) | (settings.keys() - {*_MODELS, *_types()})
    if unknown:
        raise _invalid(text, f"{min(unknown)!r} is not known. Use {', '.join(vocabulary())}")
    modes = [mode for mode in _MODES if mode in words] or ["hybrid"]
    if len(modes) > 1:
        raise _invalid(text, f"it has several modes. Give {modes[1]} a --system of its own")
    if modes == [BASELINE] and (len(words) > 1 or settings.keys() - {"embedder"}):
        raise _invalid(text, "the baseline is fixed. Give it no setting but embedder=NAME")
    if blank := [name for name, value in settings.items() if not value]:
        raise _invalid(text, f"{blank[0]} has no value. Give one after the =")

    embedder, reranker = (settings.pop(name, None) for name in _MODELS)
    changes = {name: _setting(text, name, value) for name, value in settings.items()}
    ranking = replace(Ranking.plain() if "plain" in words else Ranking(), **changes)
    rerank = "rerank" in words or reranker is not None
    return System(",".join(parts), modes[0], rerank, ranking, embedder, reranker)


def vocabulary() -> list[str]:
    """List the words and settings that a system's description can contain."""
    settings = [f"{name}={'|'.join(_choices(name)) or 'VALUE'}" for name in _types()]
    models = [f"{name}=NAME" for name in _MODELS]
    return [*_MODES, "rerank", "plain", *settings, *models, f"{RUN}=FILE"]


def _variations(first: System) -> Iterator[System]:
    if not first.uses_store:
        raise InvalidInputError(
            f"{first.name} has no settings to ablate. Put another system first."
        )
    for name in _types():
        others = [part for part in first.name.split(",") if part.split("=")[0].strip() != name]
        for word, value in _choices(name).items():
            if value != getattr(first.ranking, name):
                yield parse_system(",".join([*others, f"{name}={word}"]))
    if first.ranking != Ranking.plain():
        others = [p for p in first.name.split(",") if p.split("=")[0].strip() not in _types()]
        yield parse_system(",".join([*others, "plain"]))


def _types() -> dict[str, Any]:
    hints = get_type_hints(Ranking)
    return {field.name: hints[field.name] for field in fields(Ranking)}


def _choices(name: str) -> dict[str, Any]:
    """Map the spellings of a bool or Literal setting to its values. Other types have none."""
    kind = _types()[name]
    if kind in (bool, bool | None):
        return _SWITCH
    return {value: value for value in get_args(kind) if isinstance(value, str)}


def _setting(text: str, name: str, value: str) -> Any:
    if choices := _choices(name):
        if value not in choices:
            raise _invalid(text, f"{name} cannot be {value!r}. Use {' or '.join(choices)}")
        return choices[value]
    kind = _types()[name]
    try:
        parsed = kind(value)
    except ValueError:
        parsed = math.nan
    if isinstance(parsed, float) and not math.isfinite(parsed):
        raise _invalid(text, f"{name} cannot be {value!r}. Give a number")
    return parsed


def _invalid(text: str, why: str) -> InvalidInputError:
    return InvalidInputError(f"Cannot use the system {text!r}: {why}.")
