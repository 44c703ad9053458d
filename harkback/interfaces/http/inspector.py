"""The inspector page. Its files need no token; its calls to /v1 do."""

from fastapi import FastAPI


def add_inspector(app: FastAPI) -> None:
    """Called after every other route is added, so it may claim all the paths that are left."""
