"""Vector search: exact in `cosine.py`, and through an approximate index for large scopes.

Start with `tables.py`, the interface that `lance.py` and `pgvector.py` implement. `index.py`
searches a table, and `feeder.py` fills it from the vectors in SQL, which are the source of truth.
"""
