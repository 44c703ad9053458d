"""A plain reading of `where`, one record at a time, and strategies for metadata and filters."""

import math
import operator

from hypothesis import strategies as st

ABSENT = object()
ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def accepts(where, metadata):
    def holds(key, wanted):
        if key == "$and":
            return all(accepts(each, metadata) for each in wanted)
        if key == "$or":
            return any(accepts(each, metadata) for each in wanted)
        if key == "$not":
            return not accepts(wanted, metadata)
        return satisfies(reach(metadata, key), wanted)

    return all(holds(*pair) for pair in where.items())


def reach(value, path):
    """Return the values at a path, which is None at its end."""
    if path is None:
        return [value]
    if isinstance(value, list):
        head, dot, rest = path.partition(".")
        if not head.isdecimal():
            return [found for v in value if isinstance(v, dict) for found in reach(v, path)]
        return reach(value[int(head)], rest if dot else None) if value[int(head) :] else [ABSENT]
    found = [ABSENT]
    for key in sorted(value if isinstance(value, dict) else (), key=len, reverse=True):
        if f"{path}.".startswith(f"{key}.") and all(each is ABSENT for each in found):
            found = reach(value[key], None if key == path else path[len(key) + 1 :])
    return found


def satisfies(found, wanted):
    if not (isinstance(wanted, dict) and any(key.startswith("$") for key in wanted)):
        wanted = {"$eq": wanted}
    return all(compares(found, *pair) for pair in wanted.items())


def compares(found, name, operand):
    elements = [element for value in found if isinstance(value, list) for element in value]
    match name:
        case "$eq":
            return any(same(None if v is ABSENT else v, operand) for v in found + elements)
        case "$in":
            return any(compares(found, "$eq", each) for each in operand)
        case "$ne" | "$nin":
            return not compares(found, {"$ne": "$eq", "$nin": "$in"}[name], operand)
        case "$not":
            return not satisfies(found, operand)
        case "$exists":
            return any(value is not ABSENT for value in found) == operand
        case "$contains":
            in_text = any(kind(v) is kind(operand) is str and operand in v for v in found)
            return in_text or any(same(element, operand) for element in elements)
    return any(kind(v) is kind(operand) and ORDER[name](v, operand) for v in found + elements)


def kind(value):
    return float if type(value) is int else type(value)


def same(one, other):
    if kind(one) is not kind(other):
        return False
    if isinstance(one, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    return one == other


NUMBERS = [0, -0.0, 1, 1.0, 1.5, -3, 2**53, 2**53 + 1, 2.0**53, 2**63, 2**63 + 1, 1e23, 10**23]
# The last two are in the other order in UTF-16.
TEXTS = ["", "1", "a", "A", "ab", "é", "a\0", "\1", '%_\\"', "z" * 120, "\uffff", "😀"]
SCALARS = [None, True, False, *NUMBERS, *TEXTS]
KEYS = ["a", "b", "a.b", "0"]
PATHS = ["a", "a", "b", "a.b", "a.a", "b.a", "a.0", "b.1", "a.0.b", "a.b.a", "b.a.b", "0"]


def random_value(rng, depth=2):
    shape = rng.random() if depth else 1
    if shape < 0.25:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return random_metadata(rng, depth - 1) if shape < 0.5 else rng.choice(SCALARS)


def random_metadata(rng, depth=2):
    return {key: random_value(rng, depth) for key in rng.sample(KEYS, rng.randrange(4))}


def random_where(rng, documents, depth=2):
    """Most of its values are ones that the documents have, or nothing would match."""

    def value(path):
        held = [v for each in documents for v in reach(each, path) if v is not ABSENT]
        held += [element for each in held if isinstance(each, list) for element in each]
        return rng.choice(held) if held and rng.random() < 0.8 else random_value(rng, 1)

    def operand(path, name):
        if name in ORDER:
            return rng.choice([*NUMBERS, *TEXTS, math.inf, -math.inf])
        if name in ("$in", "$nin"):
            return [value(path) for _ in range(rng.randrange(4))]
        if name == "$not":
            return operators(path)
        return rng.random() < 0.5 if name == "$exists" else value(path)

    def operators(path):
        names = ["$eq", "$ne", *ORDER, "$in", "$nin", "$exists", "$contains", "$not"]
        return {name: operand(path, name) for name in rng.sample(names, rng.choice([1, 1, 2]))}

    def clause():
        name = rng.choice(["$and", "$or", "$or", "$not"]) if rng.random() < depth / 5 else None
        if name == "$not":
            return name, random_where(rng, documents, depth - 1)
        if name:
            return name, [random_where(rng, documents, depth - 1) for _ in range(rng.randint(1, 3))]
        path = rng.choice(PATHS)
        return path, operators(path) if rng.random() < 0.7 else value(path)

    return dict(clause() for _ in range(rng.choice([1, 1, 1, 2])))


ANY_SCALAR = (
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=4)
)
