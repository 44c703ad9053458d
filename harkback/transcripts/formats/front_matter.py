"""Read a note's front matter as YAML's nodes, which keep `No` and `1.10` as they were typed.

Nodes also build no objects, and an alias is only a second reference to one.
"""

import re
from collections.abc import Callable, Iterator

import yaml

from harkback.textio import well_formed

MAX_LENGTH = 100_000
_NAMES = ("title", "date", "created", "tags")
_MAX_DEPTH = 16
_ENTRY = re.compile(
    rf"^({'|'.join(_NAMES)}):(.*+(?:\n++[ \t#-].*+)*+)", re.MULTILINE | re.IGNORECASE
)
_ITEM_END = re.compile(r",|\n[ \t]*+-[ \t]|[ \t]#")
_COMMENT = re.compile(r"\n#.*|[ \t]#(?:[ \t].*)?$|(?<=\])[ \t]++#.*", re.MULTILINE)
# What YAML would take for a comment, a type or an anchor. A quoted text is only passed over.
_HASHTAG = re.compile(r"""(?:\A|[,\[]|\n[ \t]*+-)[ \t]*+(?:"[^"\n]*+"|'[^'\n]*+'|(#\w))""")
_SIGN_FIRST = re.compile(r"[ \t]*+(?:!(?!!)|&(\S++))")
_CUT_AT_HASH = re.compile(r"""(?![ \t]*+["'])[^\n]*?[ \t]#\S""")
# PyYAML lets the last three out for an escape past Unicode's end, and for deep nesting.
_ERRORS = (yaml.YAMLError, ValueError, OverflowError, RecursionError)

Fields = dict[str, list[str]]


class _Loader(yaml.SafeLoader):
    def fetch_flow_collection_start(self, kind: type[yaml.Token]) -> None:
        if self.flow_level >= _MAX_DEPTH:  # Each token costs a step for each open bracket.
            raise yaml.YAMLError("Its brackets are too deep.")
        super().fetch_flow_collection_start(kind)


def fields(matter: str, remark: Callable[[int, str], None]) -> Fields:
    """Return the texts of each field that a note uses. `remark` gets a line, from 0."""
    if len(matter) > MAX_LENGTH:
        remark(0, f"Its front matter is over {MAX_LENGTH:,} characters, so it is only text.")
        return {}
    entries = {entry[1].lower(): entry for entry in _ENTRY.finditer(matter)}
    found, line = {}, 0
    try:
        found = _parsed(matter)
        is_valid = bool(found) or not entries  # To YAML, `title:Lunch` is one word.
    except _ERRORS as error:
        is_valid, line = False, mark.line if (mark := getattr(error, "problem_mark", None)) else 0
    if not is_valid:
        remark(line, "Its front matter is not valid YAML, so each field is read by itself.")
    for name, entry in entries.items():
        if _loses_words(name, entry[2], matter):
            found[name] = _plain(name, entry[2])
            continue
        if not is_valid:
            try:
                found |= _parsed(f"{name}: {entry[2]}".replace("\t", " "))
            except _ERRORS:  # As in `title: Plan: part 2`.
                found[name] = _plain(name, entry[2])
                continue
        if name == "title" and _CUT_AT_HASH.match(entry[2]):
            line = matter.count("\n", 0, entry.start())
            remark(line, "Its title ends at #, which begins a comment in YAML. Put it in quotes.")
    return found


def _loses_words(name: str, value: str, matter: str) -> bool:
    if name == "tags" and any(item[1] for item in _HASHTAG.finditer(value)):
        return True
    sign = _SIGN_FIRST.match(value)
    is_anchor = sign and sign[1] and f"*{sign[1]}" in matter
    return bool(name in ("title", "tags") and sign and not is_anchor)


def _plain(name: str, value: str) -> list[str]:
    if name != "title":
        value = _COMMENT.sub("", value)
    if name == "tags":
        return [item.strip(" \t\n[]'\"") for item in _ITEM_END.split(value)]
    return [value.strip().partition("\n")[0]]


def _parsed(matter: str) -> Fields:
    nodes = _by_name(yaml.compose(matter, _Loader))
    if dates := _by_name(nodes.get("date")):  # MkDocs has `created` and `updated` under it.
        nodes["date"] = dates.get("created") or yaml.SequenceNode("", [])
    found = {name: list(_texts(nodes[name], matter)) for name in _NAMES if name in nodes}
    if isinstance(nodes.get("tags"), yaml.ScalarNode):
        found["tags"] = [tag for text in found["tags"] for tag in text.split(",")]
    return found


def _by_name(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {key.value.lower(): one for key, one in pairs if isinstance(key, yaml.ScalarNode)}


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
