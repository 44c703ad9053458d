"""Keyword search. Start with `bm25.py`, the scoring formula and the in-memory postings.

Large scopes use the on-disk index in `index.py`: `fts5.py` on SQLite, `gin.py` on PostgreSQL.
"""
