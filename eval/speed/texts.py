"""Records and queries at any size, cut from LongMemEval's chats, and LoCoMo as it is."""

import itertools
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from eval.speed.shapes import BenchmarkError, Query, Record
from harkback.evaluation.benchmark import Benchmark, Session
from harkback.evaluation.datasets.locomo import load_locomo
from harkback.evaluation.datasets.longmemeval import load_longmemeval
from harkback.indexes.text.chunking import CHUNK_BYTES

FILES = ("locomo10.json", "longmemeval_s_half.json.xz")
SMALL_SCOPE, SMALL_SCOPE_SIZE = "0/0", 1000
HALF_SCOPE = "0"
HOW_CUT = (
    "Stores of a given size hold LongMemEval's chats, cut at the first sentence end after 20 "
    "words and at the end of each turn. The records are distinct, of one chunk each, a minute "
    "apart and in sessions of 100. When the text runs out, each turn's sentences are shuffled and "
    "cut again. The queries are LongMemEval's questions, then questions that users ask in the "
    "chats, which are left out of the records."
)

_WORDS = 20
_SESSION_SIZE = 100
_START = datetime(2023, 1, 1, tzinfo=UTC)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_QUESTION = re.compile(r"[A-Z][^\n]{30,150}\?")
_HELD_OUT = 2000


@dataclass(frozen=True)
class Texts:
    locomo: Benchmark
    longmemeval: Benchmark
    chats: Sequence[Session]
    questions: Sequence[str]

    @classmethod
    def read(cls, data: Path) -> Self:
        locomo, longmemeval = load_locomo(data / FILES[0]), load_longmemeval(data / FILES[1])
        # Haystacks share their filler chats.
        chats = list({s.id: s for scope in longmemeval.scopes for s in scope.sessions}.values())
        asked = sorted(set(_questions_in(chats)))
        random.Random(0).shuffle(asked)
        questions = [question.query for question in longmemeval.questions] + asked[:_HELD_OUT]
        return cls(locomo, longmemeval, chats, list(dict.fromkeys(questions)))

    def records(self, size: int) -> list[Record]:
        """A smaller store is the start of a larger one."""
        return list(itertools.islice(self._cut(first_pass=0, first_number=0), size))

    def next_records(self, size: int, count: int) -> list[Record]:
        """More for a store of `size` records, cut otherwise than those in it."""
        return list(itertools.islice(self._cut(first_pass=10**6, first_number=size), count))

    def queries(self, size: int) -> list[Query]:
        return [Query(text, time_of(size)) for text in self.questions]

    def locomo_records(self) -> list[Record]:
        return [
            record
            for number, scope in enumerate(self.locomo.scopes)
            for record in whole_turns(str(number), scope.sessions)
        ]

    def locomo_queries(self) -> list[Query]:
        """Each under its own conversation, with the conversations mixed."""
        queries = {
            question.query: Query(question.query, question.arguments["now"], str(number))
            for number, scope in enumerate(self.locomo.scopes)
            for question in scope.questions
        }
        return random.Random(0).sample(list(queries.values()), len(queries))

    def _cut(self, first_pass: int, first_number: int) -> Iterator[Record]:
        seen: set[str] = set()
        for pass_number in itertools.count(first_pass):
            before = len(seen)
            for role, text in self._pass(pass_number):
                if text not in seen:
                    number = first_number + len(seen)
                    seen.add(text)
                    yield Record(session_of(number), text, role, time_of(number))
            if len(seen) == before:
                raise BenchmarkError(
                    f"{FILES[1]} has text for only {before:,} records. Give smaller --sizes."
                )

    def _pass(self, number: int) -> Iterator[tuple[str, str]]:
        held_out, shuffler = set(self.questions), random.Random(number)
        for turn in (turn for chat in self.chats for turn in chat.turns):
            sentences = [s for s in _SENTENCE_END.split(turn.text) if s not in held_out]
            if number:
                shuffler.shuffle(sentences)
            yield from ((turn.role, text) for text in _packed(sentences))


def whole_turns(prefix: str, sessions: Iterable[Session]) -> list[Record]:
    return [
        Record(f"{prefix}/{number}", turn.text, turn.role, session.at, turn.author)
        for number, session in enumerate(sessions)
        for turn in session.turns
    ]


def time_of(number: int) -> datetime:
    return _START + timedelta(minutes=number)


def scope_of(number: int) -> str:
    """The prefix of the SMALL_SCOPE_SIZE consecutive records that this one is among."""
    block = number // SMALL_SCOPE_SIZE
    return f"{block % 2}/{block}"


def session_of(number: int) -> str:
    return f"{scope_of(number)}/{number // _SESSION_SIZE}"


def _questions_in(chats: Iterable[Session]) -> Iterator[str]:
    for turn in (turn for chat in chats for turn in chat.turns if turn.role == "user"):
        yield from filter(_QUESTION.fullmatch, _SENTENCE_END.split(turn.text))


def _packed(sentences: Iterable[str]) -> Iterator[str]:
    """A short remainder is kept, and the rare text of more than one chunk is trimmed."""
    words: list[str] = []
    for sentence in sentences:
        words += sentence.split()
        if len(words) >= _WORDS:
            yield _one_chunk(words)
            words = []
    if words:
        yield _one_chunk(words)


def _one_chunk(words: Sequence[str]) -> str:
    return " ".join(words).encode()[:CHUNK_BYTES].decode(errors="ignore").strip()
