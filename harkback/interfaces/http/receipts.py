"""Keep what is outside a token's prefix out of its receipts and plans.

Deleting a message reaches the memories derived from it, wherever they are. The counts still include
those, since a plan must not understate what it removes.
"""

from dataclasses import replace
from typing import TypeVar

from harkback import ErasePlan, Receipt
from harkback.core.validation import covers
from harkback.interfaces.http.operations import Call

_Affected = TypeVar("_Affected", Receipt, ErasePlan)


def without_outside_names(call: Call, affected: _Affected) -> _Affected:
    if (prefix := call.access.prefix) is None:
        return affected
    outside = {name for name in affected.sessions if not covers(prefix, name)}
    # Unlike a listing, a plan has a session's memories in every state. It changes nothing.
    hidden = {
        id for name in outside for id in call.store.plan_erase(session=name, kind="memory").ids
    }
    return replace(
        affected,
        ids=[id for id in affected.ids if id not in hidden],
        sessions=[name for name in affected.sessions if name not in outside],
        whole_sessions=[name for name in affected.whole_sessions if name not in outside],
    )
