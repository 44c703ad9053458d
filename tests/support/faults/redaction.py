"""Redaction of scrambled text: it must not raise, spare a key, or find more the second time.

The soak also repeats parts of such texts ever more often, and requires linear CPU time.
"""

import re
from collections import Counter
from random import Random

from harkback.core.redaction import Redactor
from tests.support.faults.fuzzing import Parser, pump
from tests.support.secrets import BEGIN, BODY, END, KEY, PASSWORD_PLACES, random_password

_ODD = [
    *"\"'`\\\n\r\t\0 =:;,&|$([{<>}])“İ\ud800",
    "\\n",
    '\\"',
    "[redacted secret]",
    BEGIN,
    END,
    BODY,
    "eyJ",
    "://",
]


def _scrambled(random: Random) -> str:
    pieces = []
    for place in random.choices(PASSWORD_PLACES, k=random.randint(1, 4)):
        value = random.choice([random_password(random), "horse", "$NAME", "get()", KEY, ""])
        pieces += re.findall(r"\w+|\W", place.format(value)) + random.choices(["", " ", "\n"])
    for _ in range(random.randint(0, 6)):
        start = random.randrange(len(pieces) + 1)
        run = slice(start, start + random.randint(0, 4))
        repeated = pieces[run] * random.choice([0, 2, 60])
        pieces[run] = random.choice([repeated, random.choices(_ODD, k=2)])
    return "".join(pieces)


def fuzz_redaction(seed: int | str, texts: int, pumps: int = 100) -> Counter[str]:
    random, redactor = Random(seed), Redactor()
    for _ in range(texts):
        text = f"{_scrambled(random)} {KEY} {_scrambled(random)}"
        once = redactor.text(text)
        assert f" {KEY} " not in once, repr(text)
        assert Redactor().text(once) == once, repr(text)
    samples = [_scrambled(random) for _ in range(pumps)]
    pumped = pump(
        Parser("redaction", ("core/redaction/*.py",), samples, Redactor().text), seed, pumps
    )
    return pumped + Counter({"texts redacted": texts, "secrets redacted": redactor.count})
