"""Say in plain words what put a hit where it is."""

from collections.abc import Mapping

# In log odds. A smaller contribution is not worth a sentence.
_NOTICEABLE = 0.4
_MOST_SIGNALS = 4
# For each kind of signal, what to say if it raised the hit, and if it lowered it.
_SIGNALS = {
    "keyword": (
        "It contains words from the query.",
        "Other records have more of the query's words.",
    ),
    "vector": ("Its meaning is close to the query's.", "Other records are closer in meaning."),
    "content": ("It reads like a lasting fact.", "It reads like a passing remark."),
    "affinity": (
        "It is the kind of statement that usually answers a query like this.",
        "It is not the kind of statement that usually answers a query like this.",
    ),
    "neighbours": (
        "The messages just before and after it suggest that it is relevant.",
        "The messages just before and after it suggest that it is less relevant.",
    ),
    "session": (
        "Its session as a whole is about what the query asks.",
        "Little else in its session is about what the query asks.",
    ),
    "role": (
        "Records of this kind and length, from this kind of writer, often hold the answer.",
        "Records of this kind and length, from this kind of writer, less often hold the answer.",
    ),
    "author": (
        "It is by or about a person whom the query names.",
        "It is not by a person whom the query names.",
    ),
    "date": (
        "It is from a time that the query names.",
        "It is not from a time that the query names.",
    ),
    "recency": (
        "Its age makes it more likely to be the answer.",
        "Its age makes it less likely to be the answer.",
    ),
}
_STEPS = {
    "exact": ("It is one of very few records with a code from the query, or all its words.", ""),
    "exchange": ("It begins or ends a turn in which another message matches well.", ""),
    "weight": ("It was given good feedback.", "It was given bad feedback."),
    "repeats": (
        "It takes the place of an older record that says nearly the same.",
        "A newer or better record says nearly the same.",
    ),
}
REPLACES = "It seems to replace an earlier statement, so it comes before that."
FOLLOWS_UP = "It matches the query together with the messages before it."
REPLACED = "A later statement may replace it."


def reasons(signals: Mapping[str, float], steps: Mapping[str, float]) -> list[str]:
    """Return a sentence for each weighty signal, and for each step that moved the hit."""
    weightiest = sorted(signals.items(), key=lambda item: -abs(item[1]))[:_MOST_SIGNALS]
    said = [_SIGNALS[name][value < 0] for name, value in weightiest if abs(value) >= _NOTICEABLE]
    said += [_STEPS[name][change < 0] for name, change in steps.items() if name in _STEPS]
    return said or ["Nothing sets it far apart from the other candidates."]
