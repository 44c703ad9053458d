"""The SQLite backend, which keeps a store in a folder. Start with `database.py`.

`folder.py` opens or creates the store, and `connection.py` watches its files. "The log" is SQLite's
write-ahead log, the `-wal` file beside the database.
"""
