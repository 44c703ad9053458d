"""`where`: conditions on metadata, in MongoDB's syntax.

`syntax.py` parses a filter into the tree of `conditions.py`, which tests many records at once on
the values that `fields.py` gathers. Neither database evaluates it, since they disagree about large
integers and NUL, and so every path to a record gives the same result.
"""
