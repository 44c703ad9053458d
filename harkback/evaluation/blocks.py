"""Score a block of context: whether it holds the answer, misleads, or is rightly empty."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence

from harkback.evaluation.benchmark import Benchmark, Question
from harkback.evaluation.search import Block

HELD, MISLEADING, EMPTY = "context-held", "context-misleading", "context-empty"
_QUOTE_MARK = re.compile("^>", re.MULTILINE)


def folded(text: str) -> str:
    """Return the form in which quotes are compared, without case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def _held(question: Question, block: Block) -> float:
    if gold := question.gold.get("record"):
        found = _found(block, question.quotes, list(gold))
    else:
        sessions = {record.session for record in block.records}
        found = [session in sessions for session in question.gold["session"]]
    return sum(found) / len(found)


def _misleading(question: Question, block: Block) -> float:
    current = [id for id in question.gold["record"] if id not in question.outdated_ids]
    is_stale = any(_found(block, question.outdated, question.outdated_ids))
    return float(is_stale and not any(_found(block, question.quotes, current)))


def _found(block: Block, quotes: Mapping[str, str], ids: Sequence[str]) -> list[bool]:
    """Say whether the block holds each quote, and each record that has no quote.

    A long record is cut to fit, so its id alone does not show that the quote survived.
    """
    text, held = folded(_QUOTE_MARK.sub("", block.text)), {record.id for record in block.records}
    found = [id in held and folded(quote) in text for quote, id in quotes.items()]
    return found + [id in held for id in ids if id not in quotes.values()]


# For each metric, which questions it covers, and its value from 0 to 1.
_METRICS: dict[str, tuple[Callable[[Question], bool], Callable[[Question, Block], float]]] = {
    HELD: (lambda question: any(question.gold.values()), _held),
    MISLEADING: (lambda question: bool(question.outdated or question.outdated_ids), _misleading),
    EMPTY: (lambda question: question.expects_nothing, lambda _, block: float(not block.text)),
}


def block_scores(question: Question, block: Block) -> dict[str, float]:
    """Return the percentage for each metric that covers the question."""
    return {
        metric: 100 * measure(question, block)
        for metric, (covers, measure) in _METRICS.items()
        if covers(question)
    }


def block_metrics(benchmark: Benchmark) -> dict[str, int]:
    """Return the number of questions that each metric covers, for those that cover any."""
    counts = {name: sum(map(covers, benchmark.questions)) for name, (covers, _) in _METRICS.items()}
    return {name: count for name, count in counts.items() if count}
