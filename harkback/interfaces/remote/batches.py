"""An atomic read-modify-write on a server, by optimistic concurrency.

The work runs here, on what is known of the store, which at first is nothing. The server then makes
its changes only if every lookup would find the same there. Otherwise it says what they find, and
the work runs again. So an addition takes one request, and an edit two.
"""

import itertools
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from harkback import Record
from harkback.errors import HarkbackError, RequestTooLargeError, StoreBusyError
from harkback.interfaces.http.protocol import MAX_BATCH
from harkback.interfaces.remote.connection import Json
from harkback.interfaces.remote.decoding import decoded
from harkback.interfaces.remote.encoding import encoded
from harkback.interfaces.remote.routing import call
from harkback.interfaces.remote.store import RemoteStore
from harkback.memory.batch import Batch, Lookup, NewRecord, atomically

_Result = TypeVar("_Result")

_UNCONTENDED_ATTEMPTS = 3
_LONGEST_PAUSE_SECONDS = 0.2


class _Rehearsal(Batch):
    def __init__(self, known: dict[Lookup, list[Record]], now: datetime) -> None:
        self._known, self.now = known, now
        self.found: dict[Lookup, list[Record]] = {}
        self.changes: list[Json] = []

    def find(self, lookup: Lookup) -> list[Record]:
        return self.found.setdefault(lookup, self._known.get(lookup, []))

    def add(self, records: Sequence[NewRecord]) -> None:
        self.changes += [{"record": _draft(new)} for new in records]

    def replace(self, old: Record, new: NewRecord, metadata: dict[str, Any]) -> None:
        self.changes.append({"id": old.id, "record": _draft(new, metadata=metadata)})

    def update(self, old: Record, changes: Mapping[str, Any]) -> Record:
        self.changes.append({"id": old.id, "update": encoded(changes)})
        return replace(old, text=changes.get("text", old.text))

    def conditions(self) -> list[Json]:
        return [
            {**asdict(lookup), "finds": {each.id: each.stored_at.isoformat() for each in records}}
            for lookup, records in self.found.items()
        ]


def _draft(new: NewRecord, **changed: Any) -> Json:
    return {"kind": new.kind, "session": new.session, "fields": encoded({**new.fields, **changed})}


@atomically.register(RemoteStore)
def _(store: RemoteStore, work: Callable[[Batch], _Result]) -> _Result:
    known: dict[Lookup, list[Record]] = {}
    now, deadline = datetime.now(UTC), time.monotonic() + store._connection.timeout
    for attempt in itertools.count(1):
        rehearsal, refusal = _Rehearsal(known, now), None
        try:
            result = work(rehearsal)
        except HarkbackError as error:  # It stands only if the lookups behind it were right.
            refusal, rehearsal.changes = error, []
        if len(rehearsal.changes) > MAX_BATCH:
            raise RequestTooLargeError(f"A server takes {MAX_BATCH:,} changes at once. Send fewer.")
        outcome = call(store, "batch", conditions=rehearsal.conditions(), changes=rehearsal.changes)
        if outcome["written"]:
            if refusal:
                raise refusal
            return result
        if time.monotonic() > deadline:
            break
        known |= zip(rehearsal.found, decoded(list[list[Record]], outcome["found"]), strict=True)
        now = decoded(datetime, outcome["now"])
        if attempt > _UNCONTENDED_ATTEMPTS:
            time.sleep(random.uniform(0, min(0.005 * attempt, _LONGEST_PAUSE_SECONDS)))
    raise StoreBusyError(
        "Other writers kept changing the same records. Nothing was written. Retry."
    )
