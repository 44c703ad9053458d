"""Turn a record into what is indexed. Start with `analysis.py`.

`searched_text.py` chooses the text, `chunking.py` splits it, `analysis.py` turns a chunk into
keyword terms, and `passages.py` turns it into the input of a model.
"""
