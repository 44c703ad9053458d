"""Translate the driver's errors into ours, without the server's details, which can quote rows."""

import psycopg
from psycopg import errors

from harkback.errors import HarkbackError, InvalidInputError, StoreBusyError, StoreError

# By SQLSTATE: the connection failed, or the server is stopping, starting or out of connections.
_UNAVAILABLE = ("08", "57P", "53300", "25P03")
# A lock timed out, the transaction lost a conflict with another, or the statement was cancelled.
_CONTENDED = ("55P03", "40", "57014")
# libpq gives no SQLSTATE for a rejected login, so the server's message is searched for these.
_LOGIN_ERRORS = (
    *("authentication", "password", "does not exist", "pg_hba.conf", "permission denied"),
    *("not permitted", "invalid", "certificate", "SSL was required", "configuration parameter"),
    *("no such database", "no such user", "startup parameter"),  # PgBouncer's.
)


def is_corruption(error: BaseException | None) -> bool:
    kinds = (errors.UndefinedTable, errors.UndefinedColumn, errors.UndefinedFile)
    return isinstance(error, (*kinds, errors.DataCorrupted, errors.IndexCorrupted))


def is_pool_exhausted(error: BaseException) -> bool:
    return isinstance(error, psycopg.Error) and "query_wait_timeout" in _reason(error)


def connection_error(error: psycopg.Error, location: str) -> StoreError:
    reason = _reason(error)
    if isinstance(error, psycopg.ProgrammingError) or any(text in reason for text in _LOGIN_ERRORS):
        return StoreError(
            f"Cannot connect to {location}: {reason}. "
            "Check the URL's user, password, database and options."
        )
    return StoreBusyError(
        f"Cannot reach {location}: {reason}. Nothing was changed; check that the server is "
        "running, and try again."
    )


def statement_error(error: psycopg.Error, location: str, *, committing: bool) -> HarkbackError:
    state, reason = error.sqlstate or "", _reason(error)
    # PgBouncer reports these two as failures of the connection.
    if "statement pooling" in reason:
        return StoreError(
            f"Cannot use {location}: {reason}. Put the pooler in transaction or session mode."
        )
    if is_pool_exhausted(error):
        return StoreBusyError(
            f"The pooler at {location} had no free connection. Nothing was changed; try again, "
            "or give it a larger pool."
        )
    if state.startswith(_UNAVAILABLE) or (
        not state and isinstance(error, psycopg.OperationalError)
    ):
        outcome = (
            "It was committing, so the write may or may not have been saved: look, and then"
            if committing
            else "Nothing was changed;"
        )
        lost = StoreBusyError(
            f"The connection to {location} was lost: {reason}. {outcome} try again."
        )
        lost.may_have_written = committing
        return lost
    if state.startswith(_CONTENDED):
        return StoreBusyError(f"{location} is busy: {reason}. Nothing was changed; try again.")
    if isinstance(error, errors.ProgramLimitExceeded) and "index row" in reason:
        return InvalidInputError(
            "A name, key, author or id is too long for PostgreSQL to index. Keep each under "
            "2,600 bytes as UTF-8. Nothing was changed."
        )
    if is_corruption(error):
        return StoreError(f"{location} is damaged ({reason}). Restore it from a backup.")
    if isinstance(error, errors.DiskFull):
        remedy = "Free some space on the server."
    elif isinstance(error, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
        remedy = "Connect to the primary server, as the role that owns the store."
    else:
        remedy = "The server's log has more."
    return StoreError(f"Cannot use {location}: {reason}. Nothing was changed. {remedy}")


def _reason(error: psycopg.Error) -> str:
    message = error.diag.message_primary or str(error).partition("\n")[0]
    return " ".join(message.rpartition("failed: ")[2].split()).rstrip(".")
