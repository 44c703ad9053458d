"""Find the live branch in a tree of messages. Edits and rewinds leave abandoned branches behind."""

from itertools import takewhile
from typing import Literal, NamedTuple

Shape = Literal["prompt", "notice", "reply", "result", "other"]
"""A notice is a user record that is no prompt, such as a slash command's echo."""


class Node(NamedTuple):
    """A record of a Claude Code thread."""

    parent: str | None
    """The parent's id. None marks a root, and an empty string means the previous record."""
    shape: Shape
    position: int


def newest_leaf(parents: dict[str, str], times: dict[str, int | None]) -> str | None:
    """Return the latest message that has no child. `parents` maps each id to its parent's."""
    linked = set(parents.values())
    leaves = [id for id in reversed(parents) if id not in linked]
    return max(leaves, key=lambda id: times[id] or 0, default=None)


def branch(parents: dict[str, str], leaf: str | None) -> list[str]:
    """Return the ids from the root down to `leaf`, stopping at a cycle."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(path)[::-1]


def live_records(nodes: dict[str, Node]) -> set[str]:
    """Return the last message's ancestors, and the side branches that are not rewinds."""
    if not any(node.parent for node in nodes.values()):
        return set(nodes)
    live = _chain(nodes)
    # Nothing has abandoned the commands after the last message.
    live.update(takewhile(lambda id: nodes[id].shape in ("notice", "other"), reversed(nodes)))
    for id, node in nodes.items():
        if id in live or node.parent not in live or node.shape in ("prompt", "notice"):
            continue
        # Parallel tool calls fork the chain. Another answer to the same prompt replaces it.
        if not (node.shape == "reply" and nodes[node.parent].shape == "prompt"):
            live.add(id)
    return live


def _chain(nodes: dict[str, Node]) -> set[str]:
    order = list(nodes)
    # A notice may be written anywhere in the tree, so it does not show which branch is live.
    id = next((id for id in reversed(order) if nodes[id].shape not in ("notice", "other")), None)
    chain: set[str] = set()
    shortcuts: dict[int, int] = {}
    while id is not None:
        chain.add(id)
        node = nodes[id]
        id = node.parent
        if id is not None and (id not in nodes or id in chain):
            # The parent is on a damaged line, or in another file: go by the file's order.
            position, passed = node.position - 1, []
            while position >= 0 and order[position] in chain:
                passed.append(position)
                position = shortcuts.get(position, position - 1)
            shortcuts |= dict.fromkeys(passed, position)
            id = order[position] if position >= 0 else None
    return chain
