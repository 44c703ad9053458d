"""Find the live records of a Claude Code thread. A rewind leaves abandoned ones in the file."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Shape = Literal["prompt", "notice", "reply", "result", "other"]
"""A notice is a user record that nobody typed, such as a slash command's echo."""


class Node(NamedTuple):
    parent: str | None
    """The parent's id. None marks a root, and an empty string means the previous record."""
    shape: Shape
    position: int


@dataclass
class Tree:
    nodes: dict[str, Node] = field(default_factory=dict)

    def add(self, id: str, parent: str | None, shape: Shape) -> None:
        self.nodes.setdefault(id, Node(parent, shape, len(self.nodes)))

    def live(self) -> set[str]:
        """Return the last message's ancestors, and the side branches that are not rewinds."""
        if not any(node.parent for node in self.nodes.values()):
            return set(self.nodes)
        live = self._chain()
        for id, node in self.nodes.items():
            if id in live or node.parent not in live or node.shape in ("prompt", "notice"):
                continue
            # Parallel tool calls fork the chain. Another answer to the same prompt replaces it.
            if not (node.shape == "reply" and self.nodes[node.parent].shape == "prompt"):
                live.add(id)
        return live

    def _chain(self) -> set[str]:
        order = list(self.nodes)
        # A notice may be written anywhere in the tree, so it does not show which branch is live.
        messages = (id for id in reversed(order) if self.nodes[id].shape not in ("notice", "other"))
        id = next(messages, None)
        chain: set[str] = set()
        while id is not None:
            chain.add(id)
            node = self.nodes[id]
            id = node.parent
            if id is not None and (id not in self.nodes or id in chain):
                # The parent is on a damaged line, or in another file: go by the file's order.
                earlier = (order[position] for position in range(node.position - 1, -1, -1))
                id = next((one for one in earlier if one not in chain), None)
        return chain
