"""The queries, grouped by table. Start with `spaces.py`, and then `records.py`.

A query runs in the transaction that it is given. A `where` argument is a condition on `records AS
r`, built by `storage/selection.py`.
"""
