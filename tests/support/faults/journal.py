"""A log of attempted and acknowledged writes, kept outside the store and safe from `kill -9`."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

BATCH = 3
COMMON_WORD = "harbour"
_REMOVALS = ("forget", "erase")


@dataclass
class Batch:
    """The messages of one `add_many`, in a session of their own."""

    space: str = ""
    session: str = ""
    events: set = field(default_factory=set)

    @property
    def marker(self):
        """A word that only this batch holds, and that no other marker contains."""
        return f"zq{self.session.replace('/', 'x')}qz"

    @property
    def texts(self):
        return [f"{self.marker} {COMMON_WORD} in part{number}" for number in range(BATCH)]

    @property
    def is_kept(self):
        """True if the write was acknowledged, and nobody has tried to remove the batch."""
        return "write done" in self.events and not self.events & {f"{r} tried" for r in _REMOVALS}

    @property
    def is_gone(self):
        return bool(self.events & {f"{removal} done" for removal in _REMOVALS})


class Journal:
    def __init__(self, path):
        path.touch()
        self._path = path
        self._read_to = 0
        self._batches = defaultdict(Batch)

    def note(self, batch, event):
        # One short append is whole or absent, however the process ends.
        with self._path.open("ab", buffering=0) as file:
            file.write(f"{json.dumps([batch.space, batch.session, event])}\n".encode())

    def batches(self):
        """Return the batches by session, with every event so far."""
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            lines = [line for line in file if line.endswith(b"\n")]
        self._read_to += sum(map(len, lines))
        for space, session, event in map(json.loads, lines):
            batch = self._batches[session]
            batch.space, batch.session = space, session
            batch.events.add(event)
        return self._batches
