"""The search indexes, and the text analysis that feeds them.

Start with `text/`, which turns a record into chunks and terms. `keyword/` finds chunks by their
terms, and `vector/` by their embeddings. Ranking the results is the job of `retrieval/`.
"""
