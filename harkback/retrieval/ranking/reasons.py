"""Say in plain words what put a hit where it is."""

from collections.abc import Mapping

# In log odds. A smaller contribution is not worth a sentence.
_NOTICEABLE = 0.4
_MOST_SIGNALS = 4
# For each kind of signal, what to say if it raised the hit, and if it lowered it.
_SIGNALS = {
    "keyword": ("It has words of the query.", "Others have more of the query's words."),
    "vector": ("Its meaning is close to the query's.", "Others are closer in meaning."),
    "content": ("It reads like a lasting fact.", "It reads like a passing remark."),
    "affinity": (
        "It is the kind of statement that answers such a query.",
        "It is not the kind of statement that answers such a query.",
    ),
    "neighbours": (
        "The messages around it count for it.",
        "The messages around it count against it.",
    ),
    "session": ("Its session is on the subject.", "Its session has little else on the subject."),
    "role": (
        "Its writer, kind and length suit the query.",
        "Its writer, kind or length do not suit the query.",
    ),
    "author": ("It is by or about a person whom the query names.", "It is by someone else."),
    "date": ("It is from a time that the query names.", "It is from another time."),
    "recency": ("When it was said counts for it.", "When it was said counts against it."),
}
_STEPS = {
    "exact": ("It is one of very few records with an identifier or every word of the query.", ""),
    "exchange": ("It is the prompt or the last reply of an exchange that has a better match.", ""),
    "weight": ("It was rated well.", "It was rated badly."),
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
