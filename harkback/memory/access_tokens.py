"""The HTTP service's bearer tokens: create, list, revoke and recognise them."""

import builtins
import hashlib
import secrets
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from harkback.core import validation
from harkback.core.results import Result
from harkback.errors import ConflictError, InvalidInputError, NotFoundError, shown
from harkback.memory.store import Store, core_of
from harkback.storage.tables import access_tokens as table
from harkback.storage.tables.access_tokens import TokenRow
from harkback.storage.tables.spaces import wall_clock

Rights = Literal["read", "write", "erase", "admin", "metrics"]
RIGHTS: tuple[Rights, ...] = get_args(Rights)

# A write responds with what it changed, so the right to write includes the right to read.
GRANTS: dict[Rights, tuple[Rights, ...]] = {
    "read": ("read",),
    "write": ("read", "write"),
    "erase": ("read", "write", "erase"),
    "admin": ("read", "write", "erase", "admin"),
    "metrics": ("metrics",),
}
_SECRET_PREFIX = "hb"


@dataclass(frozen=True, kw_only=True)
class Token(Result):
    """A token's details, without its secret."""

    id: str
    name: str | None
    space: str
    prefix: str | None
    rights: Rights
    created_at: datetime
    revoked_at: datetime | None

    @property
    def allowed_actions(self) -> str:
        """A phrase such as "read, write under 'alice' in the space 'acme'"."""
        if self.rights == "metrics":
            return "read /metrics"
        under = "" if self.prefix is None else f" under {self.prefix!r}"
        verbs = ("manage tokens" if right == "admin" else right for right in GRANTS[self.rights])
        return f"{', '.join(verbs)}{under} in the space {self.space!r}"


@dataclass(frozen=True, kw_only=True)
class NewToken(Token):
    """A token that has just been made, with its secret."""

    token: str = field(repr=False)
    """The secret to send as `Authorization: Bearer`. It is not shown again."""


class Tokens:
    """A store's tokens. Nothing is cached, so every server sees a change at its next request."""

    def __init__(self, store: Store) -> None:
        self._database = core_of(store).database
        self._space = store.space

    @staticmethod
    def check(*, name: object, prefix: object, rights: object) -> None:
        validation.optional_label(name, "name")
        validation.prefixes(prefix)
        if validation.choice(rights, "rights", RIGHTS) == "metrics" and prefix is not None:
            raise InvalidInputError("A metrics token reads no session. Leave out the prefix.")

    def create(
        self,
        *,
        name: str | None = None,
        prefix: str | None = None,
        rights: Rights = "write",
        by: str | None = None,
    ) -> tuple[Token, str]:
        """Create a token for the Store's space. Return it with its secret, which is not stored.

        `by` is the id of the administrator's token that asks, if one does.
        """
        self.check(name=name, prefix=prefix, rights=rights)
        prefix = None if prefix is None else validation.prefixes(prefix)[0]
        row = TokenRow(secrets.token_hex(6), name, self._space, prefix, rights, wall_clock())
        secret = f"{_SECRET_PREFIX}_{row.id}_{secrets.token_hex(32)}"
        with self._database.write() as tx:
            # A request is authenticated before its body is read, and a client can hold that back.
            if by is not None and ((maker := table.find_token(tx, by)) is None or maker.revoked_at):
                raise ConflictError("The administrator's token has been revoked. Use another.")
            table.add_token(tx, row, _digest(secret))
        return _token(row), secret

    def revoke(self, id_or_secret: str) -> Token:
        id = _id_in(id_or_secret)
        with self._database.write() as tx:
            row = table.revoke_token(tx, id, wall_clock())
        if row is None:
            raise NotFoundError(
                f"There is no token {shown(id)}. `harkback token list` shows their ids."
            )
        return _token(row)

    def revoke_within(self, prefixes: tuple[str, ...] | None, id_or_secret: str) -> Token:
        """Revoke a token that `within` lists. Any other is reported as if it did not exist."""
        id = _id_in(id_or_secret)
        with self._database.read() as tx:
            if not table.tokens_within(tx, self._space, prefixes or (), id=id):
                raise NotFoundError(
                    f"There is no token {shown(id)} within this token's space and prefix. "
                    "List the tokens to see their ids."
                )
        return self.revoke(id)

    def within(
        self, *, prefix: tuple[str, ...] | None, limit: int, offset: int
    ) -> builtins.list[Token]:
        """List the tokens that reach nothing outside the Store's space and these prefixes."""
        with self._database.read() as tx:
            rows = table.tokens_within(tx, self._space, prefix or (), limit=limit, offset=offset)
        return [_token(row) for row in rows]

    def recognise(self, secret: str) -> Token | None:
        with self._database.read() as tx:
            row = table.find_live_token(tx, _digest(secret))
        return None if row is None else _token(row)

    def any_created(self) -> bool:
        """Return whether the store has ever had a token, including revoked ones."""
        with self._database.read() as tx:
            return table.has_had_tokens(tx)

    def list(self) -> builtins.list[Token]:
        with self._database.read() as tx:
            return [_token(row) for row in table.list_tokens(tx)]


def _id_in(id_or_secret: str) -> str:
    given = validation.label(id_or_secret, "id").strip()
    # Whatever stands around a secret, such as "Bearer", no error may quote the secret.
    _, is_secret, rest = given.partition(f"{_SECRET_PREFIX}_")
    return rest.partition("_")[0] if is_secret else given


def _digest(secret: str) -> str:
    """Hash a secret. Its 256 random bits cannot be guessed, so it needs no salt or slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _token(row: TokenRow) -> Token:
    return Token(
        id=row.id,
        name=row.name,
        space=row.space_name,
        prefix=row.prefix,
        rights=validation.choice(row.rights, "A token's rights", RIGHTS),
        created_at=validation.from_stored_time(row.created_at),
        revoked_at=validation.optional_time(row.revoked_at),
    )
