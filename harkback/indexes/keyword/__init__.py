"""Keyword search. Start with `bm25.py`, the scoring formula and a small scope's postings.

`inverted.py` is the index in each segment of the columns, which serve large scopes.
"""
