"""A seeded fuzzer for any parser whose input is a text or a JSON value.

`fuzz` changes a parser's samples and checks the results. `pump` repeats parts of them ever more
often, and compares the CPU times, so only the soak runs it on real parsers. Both mix in the string
constants of the parser's source, which reach branches that the samples do not.
"""

import ast
import copy
import gc
import itertools
import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import harkback

_SIGNS = [*"\"'`\\/\n\r\t\0 =:;,&|$#*-_.([{<>}])0a1İ茶\ufeff\ud800", "\r\n", '\\"', "\\ud83d"]
_JUNK = [None, True, 0, -1, 3, 2**70, 1e300, float("nan"), "", "x" * 1100, [], [[]], {}, [{}]]
_IS_ID = re.compile(r"(?i)id|parent|index|key|rewind|^(?:ts|i)$")
SIZES = (2_000, 8_000, 32_000, 128_000, 512_000, 2_048_000)
# Each size is four times the last, so quadratic work takes sixteen times as long.
_SUSPECT, _TOO_STEEP = 6, 9
_TOO_SHORT_TO_TELL = 0.2


@dataclass(frozen=True)
class Parser:
    name: str
    sources: tuple[str, ...]
    """Patterns for its files in the package."""
    samples: Sequence[Any]
    run: Callable[[Any], object]
    """Parses an input. It may refuse one, but raises only if something is wrong."""
    check: Callable[[Any], object] | None = None
    """Takes the place of `run` in `fuzz`, if checking the result costs more than the parsing."""


def fuzz(parser: Parser, seed: int | str, cases: int) -> Counter[str]:
    random = Random(f"{parser.name} {seed}")
    for _ in range(cases):
        given = _mutated(random, parser, changes=random.randint(0, 5))
        with _blaming(parser, given):
            (parser.check or parser.run)(copy.deepcopy(given))
    return Counter({"inputs parsed": cases})


def pump(
    parser: Parser, seed: int | str, cases: int, clock: Callable[[], float] = time.process_time
) -> Counter[str]:
    random = Random(f"{parser.name} {seed}")
    for _ in range(cases):
        require_linear(parser, _pumping(random, parser), clock)
    return Counter({"inputs pumped": cases})


def require_linear(
    parser: Parser,
    make: Callable[[int], Any],
    clock: Callable[[], float] = time.process_time,
    sizes: Sequence[int] = SIZES,
) -> None:
    """Go on to larger inputs while the growth is suspect, and fail if it is steep twice running."""
    step = max((len(repr(make(11))) - len(repr(make(1)))) // 10, 1)
    times: list[float] = []
    with _blaming(parser, make(3)):
        for size in sizes:
            times.append(max(_cost(parser, make(max(size // step, 1)), clock), 1e-4))
            ratios = [later / earlier for earlier, later in itertools.pairwise(times)]
            if len(ratios) > 2 and times[-1] > _TOO_SHORT_TO_TELL:
                assert min(ratios[-2:]) < _TOO_STEEP, f"It takes {[round(t, 3) for t in times]} s."
            if len(ratios) > 2 and ratios[-1] < _SUSPECT:
                return


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Turn a hang into a failure."""

    def stop(*_: object) -> None:
        raise AssertionError(f"It is still running after {seconds} s of CPU time.")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@contextmanager
def _blaming(parser: Parser, given: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise AssertionError(f"{parser.name}: {error!r:.300} for {given!a}") from error


def _cost(parser: Parser, given: Any, clock: Callable[[], float]) -> float:
    gc.disable()  # A collection costs as much as all that the process holds.
    try:
        start = clock()
        parser.run(given)
        return clock() - start
    finally:
        gc.enable()


@cache
def _words(sources: tuple[str, ...]) -> list[str]:
    """Return the short string constants in these files, and the literal parts of their patterns."""
    words = set()
    for source in sources:
        files = list(Path(harkback.__file__).parent.glob(source))
        assert files, source
        for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
            text = node.value if isinstance(node, ast.Constant) else None
            if isinstance(text, str) and not text.endswith("."):
                words |= {text, *re.split(r"\\.|\(\?[:=!<]*|[|()*+?^$]|\[.*?\]", text)}
    return sorted(word for word in words if 0 < len(word) < 60)


def _piece(random: Random, parser: Parser) -> str:
    word = random.choice(_words(parser.sources))
    signs = random.choices(_SIGNS, k=3)
    return random.choice([word, word, f"{word} ", f"\n{word}", f"<{word}>", f"</{word}>", *signs])


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the container and the key of each value."""
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _run_of(random: Random, length: int, most: int) -> slice:
    start = random.randint(0, length)
    return slice(start, start + random.randint(0, most))


def _mutated(random: Random, parser: Parser, changes: int) -> Any:
    root = [copy.deepcopy(random.choice(parser.samples))]
    for _ in range(changes):
        places = list(_places(root))
        holder, key = random.choice(places)
        old, word = holder[key], random.choice(_words(parser.sources))
        donor, name = random.choice(places)
        other = copy.deepcopy(random.choice([donor[name], random.choice(_JUNK), word]))
        if holder is not root and random.random() < 0.5:
            holder[key] = other
        elif isinstance(old, str):
            run, moved = (_run_of(random, len(old), random.choice([0, 3, 40])) for _ in range(2))
            new = random.choice(["", old[moved], _piece(random, parser), _piece(random, parser)])
            holder[key] = old[: run.start] + new + old[run.stop :]
        elif isinstance(old, list):
            old[_run_of(random, len(old), 1)] = copy.deepcopy(old[_run_of(random, len(old), 2)])
        elif isinstance(old, dict):
            old[word] = other
        else:
            del holder[key]
    return root[0]


def _pumping(random: Random, parser: Parser) -> Callable[[int], Any]:
    """Return a function that makes an input, in which one or two parts are repeated so often."""
    root = [_mutated(random, parser, changes=random.choice([0, 0, 1, 3]))]
    values = [holder[key] for holder, key in _places(root)]
    # Long texts and long lists have more that can go wrong.
    weights = [len(v) * (1, 9)[isinstance(v, list)] if isinstance(v, str | list | dict) else 0
               for v in values]  # fmt: skip
    (chosen,) = random.choices(range(len(values)), [weight + 1e-9 for weight in weights])
    seed = random.random()

    def pumped(count: int) -> Any:
        made = copy.deepcopy(root)
        holder, key = next(itertools.islice(_places(made), chosen, None))
        holder[key] = _repeated(Random(seed), parser, holder[key], count)
        return made[0]

    return pumped


def _repeated(random: Random, parser: Parser, value: Any, count: int) -> Any:
    salt = random.random()

    @cache
    def varies(key: str) -> bool:
        return Random(f"{salt} {key}").random() < (0.7 if _IS_ID.search(key) else 0.03)

    def numbered(item: Any, number: int, key: str = "") -> Any:
        """Copy an item. Some of its ids become new ones, and the others stay the same."""
        if isinstance(item, dict):
            return {name: numbered(one, number, name) for name, one in item.items()}
        if isinstance(item, list):
            return [numbered(one, number, key) for one in item]
        if type(item) not in (str, int) or not varies(key):
            return item
        return item + (f"-{number}" if isinstance(item, str) else 10 * number)

    if isinstance(value, dict):
        items = itertools.product(range(count), value.items())
        return value | {f"{name}-{n}": numbered(one, n) for n, (name, one) in items}
    if not isinstance(value, str | list):
        return value
    most = random.choice([2, 8, 30] if isinstance(value, str) else [1, 2, len(value)])
    runs = [_run_of(random, len(value), most) for _ in range(random.randint(1, 2))]
    for run in sorted(runs, key=lambda run: -run.start):
        unit = value[run] or value[-1:]
        if isinstance(value, list):
            more: Any = [numbered(one, number) for number in range(count) for one in unit]
        else:
            lead, *pieces = (_piece(random, parser) for _ in range(3))
            unit = random.choice([unit, unit, pieces[0], "".join(pieces)])
            more = random.choice(["", "", lead]) + unit * count
        value = value[: run.start] + more + value[run.start :]
    return value
