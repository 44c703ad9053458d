"""Find the data sets in a folder by their usual names, and load them."""

import re
from collections.abc import Callable
from pathlib import Path

from harkback.errors import InvalidInputError
from harkback.evaluation.benchmark import Benchmark
from harkback.evaluation.datasets.beam import load_beam
from harkback.evaluation.datasets.beir import load_beir
from harkback.evaluation.datasets.devmembench import load_devmembench
from harkback.evaluation.datasets.everyday import load_everyday
from harkback.evaluation.datasets.locomo import load_locomo
from harkback.evaluation.datasets.longmemeval import load_longmemeval
from harkback.evaluation.datasets.memora import load_memora
from harkback.evaluation.datasets.prefeval import load_prefeval

_JSON = r"\.json(\.xz|\.gz)?"
_OR_ARCHIVE = r"(\.tar(\.xz|\.gz)?)?"
_Reader = Callable[[Path, slice], Benchmark]
# For each data set, the name of its file or folder in any case, and its reader.
SETS: dict[str, tuple[str, _Reader]] = {
    "locomo": (f"locomo10{_JSON}", load_locomo),
    "beam": (f"beam{_OR_ARCHIVE}", load_beam),
    "longmemeval": (f"longmemeval_s.*{_JSON}", load_longmemeval),
    "memora": (f"memora{_OR_ARCHIVE}", load_memora),
    "prefeval": (f"prefeval{_OR_ARCHIVE}", load_prefeval),
    "everyday": (f"everyday({_JSON})?", load_everyday),
    "scifact": ("scifact", load_beir),
    "devmembench": ("devmembench", load_devmembench),
}
# The readers by the names of their commands. SciFact is only one of many sets in BEIR's layout.
FORMATS = {"beir" if name == "scifact" else name: read for name, (_, read) in SETS.items()}


def find_sets(folder: Path) -> dict[str, Path]:
    """Return the path of each data set there. An unpacked copy is preferred to its archive."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name.lower(), reverse=True)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot read {folder}: {error.strerror}. Check the path."
        ) from error
    return {
        name: path
        for name, (pattern, _) in SETS.items()
        for path in paths
        if re.fullmatch(pattern, path.name, re.IGNORECASE)
    }


def load_set(name: str, path: Path, part: slice) -> Benchmark:
    return SETS[name][1](path, part)
