"""Conditions that SQL cannot test, and the queries that apply them to the rows that it returns."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from harkback.storage.database import Row, Transaction
from harkback.storage.selection import Sql

_BATCH = 1000


@dataclass(frozen=True)
class _Residual:
    test: Callable[[Sequence[str]], Iterable[object]]


def metadata_passes(test: Callable[[Sequence[str]], Iterable[object]]) -> Sql:
    """Return a condition for `all_of`. Given records' metadata as JSON, `test` says which pass.

    It travels as a parameter that no driver can bind, so a query that does not go through this
    module fails, instead of ignoring it.
    """
    return Sql("? = 1", (_Residual(test),))


def has_residual(sql: Sql) -> bool:
    return _Residual in map(type, sql.parameters)


def select(tx: Transaction, columns: str, source: Sql) -> list[Row]:
    """Select from `source`, which is all that follows FROM and has a table `records r`."""
    if has_residual(source):
        return _tested(tx, columns, source, None)
    return tx.rows(f"SELECT {columns} FROM {source.text}", *source.parameters)


def select_page(
    tx: Transaction, columns: str, source: Sql, limit: int, offset: int = 0
) -> list[Row]:
    if has_residual(source):
        return _tested(tx, columns, source, offset + limit)[offset : offset + limit]
    # PostgreSQL plans a constant limit better.
    page = Sql("LIMIT 1") if (limit, offset) == (1, 0) else Sql("LIMIT ? OFFSET ?", (limit, offset))
    statement = f"SELECT {columns} FROM {source.text} {page.text}"
    return tx.rows(statement, *source.parameters, *page.parameters)


def _tested(tx: Transaction, columns: str, source: Sql, enough: int | None) -> list[Row]:
    tests = [each.test for each in source.parameters if isinstance(each, _Residual)]
    parameters = [1 if isinstance(each, _Residual) else each for each in source.parameters]
    statement = f"SELECT {columns}, r.metadata FROM {source.text}"
    found: list[Row] = []
    with closing(tx.batches(_BATCH, statement, *parameters)) as batches:
        for rows in batches:
            for test in tests:
                rows = list(itertools.compress(rows, test([row[-1] for row in rows])))
            found += [row[:-1] for row in rows]
            if enough is not None and len(found) >= enough:
                break
    return found
