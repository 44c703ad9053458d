"""Forget, restore and erase."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harkback import AuditEntry, ErasePlan, Receipt
from harkback.core.validation import covers
from harkback.errors import NotFoundError, shown
from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.errors import HttpError
from harkback.interfaces.http.operations import Call, Group
from harkback.interfaces.http.receipts import without_outside_names
from harkback.memory.deleting.requests import read_plan, require_target

deleting = Group("deleting", "/v1")


class Target(args.Arguments):
    """A record must match all that are given. `kind` only narrows, and selects nothing alone."""

    id: args.OneOrMore = None
    prefix: args.OneOrMore = None
    session: args.Name | None = None
    before: args.Moment | None = None
    older_than: str | None = None
    """Such as `90s`, `30m`, `12h`, `30d` or `8w`."""
    kind: args.Kind | args.ListOf[args.Kind] | None = None
    tags: args.OneOrMore = None
    metadata: args.Object | None = None
    where: args.Object | None = None
    """A filter on metadata, as for `recall`. One that passes a record with none only narrows."""
    author: args.OneOrMore = None
    expired: bool = False
    """Expired records and deactivated memories, except those derived from a stored message."""
    everything: bool = False
    """All that the token can see."""


class Forget(Target, args.DryRun):
    pass


class Restore(Forget):
    receipt: str | None = None
    """The id of a forget's receipt, to bring back what it hid."""


class PlanErase(Target):
    old_versions: bool = False
    """Only the versions that later ones replaced."""


class Erase(args.Arguments):
    token: str
    """From `plan_erase`."""
    defer: bool = False
    """Delete now, and let the server rewrite the files later, once for many erasures."""


@dataclass
class AuditPage:
    entries: list[AuditEntry]
    next_offset: int | None


@deleting.operation("write")
def forget(call: Call, arguments: Forget) -> Receipt:
    """Hide records from every read until they are restored."""
    receipt = call.store.forget(**_scoped_target(call, arguments, "forget"))
    return without_outside_names(call, receipt)


@deleting.operation("write")
def restore(call: Call, arguments: Restore) -> Receipt:
    """Restore the selected records, or those that one forget hid."""
    if arguments.receipt is None:
        given = _scoped_target(call, arguments, "restore")
    else:
        given = call.scoped(arguments)
        if call.access.prefix is not None:
            _require_own_receipt(call, arguments.receipt)
    return without_outside_names(call, call.store.restore(**given))


@deleting.operation("erase")
def plan_erase(call: Call, arguments: PlanErase) -> ErasePlan:
    """Show what `erase` would remove, forgotten or not."""
    plan = call.store.plan_erase(**_scoped_target(call, arguments, "erase"))
    return without_outside_names(call, plan)


@deleting.operation("erase")
def erase(call: Call, arguments: Erase) -> AuditEntry:
    """Remove what a plan showed from the store. This cannot be undone."""
    prefix = call.access.prefix
    token = arguments.token if prefix is None else _confined_plan(arguments.token, prefix)
    return call.store.erase(token, defer=arguments.defer)


@deleting.operation("read")
def audit(call: Call, arguments: args.Paged) -> AuditPage:
    """A page of the space's forgets, restores and erasures, newest first.

    Entries name no session, so a token that is bound to a prefix cannot read them.
    """
    if call.access.prefix is not None:
        raise HttpError(403, "The audit log covers the whole space. Use a token with no prefix.")
    return AuditPage(*arguments.fetch(call.store.audit, {}))


def _scoped_target(call: Call, arguments: Target, verb: str) -> dict[str, Any]:
    """Validate the target, then confine it to the token's prefix.

    In the other order, an empty request would target everything under the prefix.
    """
    given = arguments.given("id", "dry_run", "receipt", "old_versions")
    old_versions = isinstance(arguments, PlanErase) and arguments.old_versions
    require_target(verb, arguments.id, given, old_versions)
    return call.scoped(arguments)


def _require_own_receipt(call: Call, receipt: str) -> None:
    """Reject another prefix's receipt with the same error as a receipt that does not exist."""
    with suppress(NotFoundError):
        if call.store.restore(receipt=receipt, prefix=call.access.prefix, dry_run=True).sessions:
            return
    raise NotFoundError(
        f"Nothing under this token's prefix is hidden by a forget with the receipt "
        f"{shown(receipt)}. Check it, or see if it is restored already."
    )


def _confined_plan(token: str, prefix: str) -> str:
    """Check that a plan is within `prefix`, and return the token to erase with.

    A plan's token is not signed, so the caller may have written any of it.
    """
    id, prefixes = read_plan(token)
    if not prefixes or not all(covers(prefix, each) for each in prefixes):
        raise HttpError(403, "This plan reaches outside the token's prefix. Plan with this token.")
    # The id becomes that of the audit entry. A caller who could choose it could probe for other
    # callers' entries.
    own_id = hashlib.blake2b(f"{prefix}\n{id}".encode(), digest_size=8).hexdigest()
    return f"{own_id}.{token.partition('.')[2]}"
