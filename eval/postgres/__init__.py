"""PostgreSQL beside the embedded store: `python -m eval.postgres --help`."""
