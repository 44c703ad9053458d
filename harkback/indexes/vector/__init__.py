"""Vector search: exact in `cosine.py`, and by a scan of the columns' sign bits in `quantised.py`.

The largest spaces also have a vector table. `tables.py` is the interface that `lance.py` and
`pgvector.py` implement, `index.py` searches a table, and `feeder.py` fills it from SQL.
"""
