"""The columns: all that ranking reads of a large space, as arrays that are mapped from files.

They are a log-structured index, as Lucene's is. Start with `segment.py`, the immutable unit, and
`snapshot.py`, a sequence of segments in which later ones replace rows of earlier ones. `reader.py`
keeps a process's snapshot current, and `writer.py` saves segments to a shelf from `shelves.py`.
"""
