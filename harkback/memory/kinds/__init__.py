"""The operations on each kind of record."""
