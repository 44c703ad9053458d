"""Read a note's front matter as YAML's nodes, which keep `No` and `1.10` as they were typed.

Nodes also build no objects, and an alias is only a second reference to one.
"""

import re
from collections.abc import Callable, Iterator

import yaml

from harkback.textio import well_formed

MAX_LENGTH = 100_000
_NAMES = ("title", "date", "created", "tags")
_ENTRY = re.compile(rf"^({'|'.join(_NAMES)}):(.*+(?:\n[ \t-].*+)*+)", re.MULTILINE | re.IGNORECASE)
_ITEM_END = re.compile(r",|\n[ \t]*- ")
# PyYAML lets the last three out for an escape past Unicode's end, and for deep nesting.
_ERRORS = (yaml.YAMLError, ValueError, OverflowError, RecursionError)

Fields = dict[str, list[str]]


def fields(matter: str, remark: Callable[[int, str], None]) -> Fields:
    """Return the texts of each field that a note uses. `remark` gets a line, from 0."""
    if len(matter) > MAX_LENGTH:
        remark(0, f"Its front matter is over {MAX_LENGTH:,} characters, so it is only text.")
        return {}
    try:
        return _parsed(matter)
    except _ERRORS as error:
        line = mark.line if (mark := getattr(error, "problem_mark", None)) else 0
        remark(line, "Its front matter is not valid YAML, so each field is read by itself.")
    found: Fields = {}
    for entry in _ENTRY.finditer(matter):
        name = entry[1].lower()
        try:
            found[name] = _parsed(f"{name}: {entry[2]}").get(name, [])
        except _ERRORS:  # As in `title: Plan: part 2`, or `tags: [#home, #tea]`.
            items = [item.strip(" \t\n[]'\"") for item in _ITEM_END.split(entry[2])]
            found[name] = items if name == "tags" else [entry[2].strip().partition("\n")[0]]
    return found


def _parsed(matter: str) -> Fields:
    root = yaml.compose(matter, yaml.SafeLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    nodes = {key.value.lower(): node for key, node in pairs if isinstance(key, yaml.ScalarNode)}
    found = {name: list(_texts(nodes[name], matter)) for name in _NAMES if name in nodes}
    if isinstance(nodes.get("tags"), yaml.ScalarNode):
        found["tags"] = [tag for text in found["tags"] for tag in text.split(",")]
    return found


def _texts(top: yaml.Node, matter: str) -> Iterator[str]:
    """Yield what is in a list at any depth, since a link such as `[[2024-05-06]]` is two deep."""
    waiting, seen = [top], set()
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            waiting += reversed(node.value)
        elif isinstance(node, yaml.MappingNode):
            yield matter[node.start_mark.index : node.end_mark.index]
        elif not node.tag.endswith(":null"):
            yield well_formed(node.value)
