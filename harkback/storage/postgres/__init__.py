"""A store in PostgreSQL. Only `urls` can be imported without the `postgres` extra."""
