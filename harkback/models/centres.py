"""Keep an endpoint's centre in a file. Its sample texts can take a server on a CPU over a second.

The file only saves time, so one that cannot be read or written counts as absent.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harkback.models.endpoint import SCHEME
from harkback.storage.files import data_folder


def saved(name: str, dimensions: int | None) -> NDArray[np.float32] | None:
    if name.startswith(SCHEME):
        with suppress(OSError, ValueError):
            centre = np.frombuffer(_file(name).read_bytes(), np.float32)
            return centre if len(centre) == dimensions else None
    return None


def save(name: str, centre: NDArray[np.float32]) -> None:
    if name.startswith(SCHEME):
        with suppress(OSError):
            _file(name).parent.mkdir(parents=True, exist_ok=True)
            _file(name).write_bytes(centre.tobytes())


def discard(name: str) -> None:
    if name.startswith(SCHEME):
        with suppress(OSError):
            _file(name).unlink()


def _file(name: str) -> Path:
    return data_folder() / "endpoints" / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.centre"
