"""The PostgreSQL backend. Start with `database.py`.

`bootstrap.py` opens or creates the store, and `transaction.py` translates SQLite's dialect. Only
`urls.py` can be imported without the `postgres` extra.
"""
