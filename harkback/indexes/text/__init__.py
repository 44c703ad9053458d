"""Turn a record into what is indexed. Start with `analysis.py`.

`passages.py` chooses the text, `chunking.py` splits it, and `analysis.py` turns a chunk into terms.
"""
