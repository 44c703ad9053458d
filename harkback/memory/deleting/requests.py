"""Inspect a request to delete without a store, for a server that confines callers to a prefix."""

from collections.abc import Mapping
from typing import Any, cast

from harkback.memory.deleting.erasing import read_token
from harkback.memory.deleting.targets import TargetOptions, checked_target, require_criteria


def require_target(verb: str, id: object, options: Mapping[str, Any], old_versions: bool) -> None:
    """Raise InvalidInputError unless the arguments are valid and say which records are meant."""
    require_criteria(
        checked_target(id, cast(TargetOptions, options), old_versions=old_versions), verb
    )


def read_plan(token: str) -> tuple[str, tuple[str, ...]]:
    """Return the id in an erase plan's token, and the prefixes that the plan is limited to."""
    id, _, target = read_token(token)
    return id, target.prefix
