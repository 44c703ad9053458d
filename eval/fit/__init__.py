"""Fit the networks that rank hits. `__main__.py` has the command, and `scopes/` our own data."""
