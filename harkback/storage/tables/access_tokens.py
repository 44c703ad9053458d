"""The bearer tokens of the HTTP service. A revoked token keeps its row."""

from collections.abc import Sequence
from typing import NamedTuple

from harkback.storage.database import Transaction, placeholders
from harkback.storage.selection import Sql, all_of, any_of


class TokenRow(NamedTuple):
    id: str
    name: str | None
    space_name: str
    prefix: str | None
    rights: str
    created_at: int
    revoked_at: int | None = None


_COLUMNS = ", ".join(TokenRow._fields)


def add_token(tx: Transaction, token: TokenRow, digest: str) -> None:
    tx.run(
        f"INSERT INTO access_tokens (digest, {_COLUMNS}) VALUES (?, {placeholders(len(token))})",
        *(digest, *token),
    )


def find_live_token(tx: Transaction, digest: str) -> TokenRow | None:
    select = f"SELECT {_COLUMNS} FROM access_tokens WHERE digest = ? AND revoked_at IS NULL"
    rows = tx.rows(select, digest)
    return TokenRow(*rows[0]) if rows else None


def find_token(tx: Transaction, id: str) -> TokenRow | None:
    rows = tx.rows(f"SELECT {_COLUMNS} FROM access_tokens WHERE id = ?", id)
    return TokenRow(*rows[0]) if rows else None


def tokens_within(
    tx: Transaction,
    space: str,
    prefixes: Sequence[str],
    *,
    id: str | None = None,
    limit: int = 1,
    offset: int = 0,
) -> list[TokenRow]:
    """Return the tokens that reach nothing outside a space and its `prefixes`, oldest first."""
    # A metrics token has a space, but reads the counts of them all.
    conditions = [Sql("space_name = ? AND rights <> 'metrics'", (space,))]
    if prefixes:
        under = (Sql(f"substr(prefix || '/', 1, {len(p) + 1}) = ?", (f"{p}/",)) for p in prefixes)
        conditions.append(any_of(*under))
    if id is not None:
        conditions.append(Sql("id = ?", (id,)))
    where = all_of(*conditions)
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM access_tokens WHERE {where.text} "
        "ORDER BY created_at, id LIMIT ? OFFSET ?",
        *(*where.parameters, limit, offset),
    )
    return [TokenRow(*row) for row in rows]


def list_tokens(tx: Transaction) -> list[TokenRow]:
    """Return all tokens, oldest first."""
    rows = tx.rows(f"SELECT {_COLUMNS} FROM access_tokens ORDER BY created_at, id")
    return [TokenRow(*row) for row in rows]


def has_had_tokens(tx: Transaction) -> bool:
    return tx.value("SELECT 1 FROM access_tokens LIMIT 1") is not None


def revoke_token(tx: Transaction, id: str, at: int) -> TokenRow | None:
    """Revoke a token and return it. One that is already revoked keeps its `revoked_at`."""
    tx.run("UPDATE access_tokens SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL", at, id)
    return find_token(tx, id)
