"""Authentication and authorisation: who is calling, and what their token allows."""

import hmac
from dataclasses import dataclass, replace

from harkback.core import validation
from harkback.core.validation import covers
from harkback.errors import shown
from harkback.interfaces.http.errors import HttpError
from harkback.interfaces.http.settings import Settings
from harkback.memory.access_tokens import GRANTS, Rights, Tokens


@dataclass(frozen=True, kw_only=True)
class Access:
    """What a request may do."""

    # These checks use only the request, so that a rejection reveals nothing about the store.

    token_id: str | None
    """Null unless the caller has a stored token."""
    space: str
    prefix: str | None
    rights: tuple[Rights, ...]

    def require(self, right: Rights) -> None:
        if right not in self.rights:
            raise HttpError(
                403,
                f"This {'token' if self.token_id else 'caller'} lacks the {right} right. "
                f"Make a token that has it: `harkback token create --rights {right}`.",
            )

    def session(self, name: object, field: str = "session") -> str:
        """Return the session name if it is under the token's prefix, or reject the request."""
        name = validation.session_name(name, field)
        if self.prefix is not None and not covers(self.prefix, name):
            raise self._outside(field, name)
        return name

    def prefixes(self, asked: object) -> tuple[str, ...] | None:
        """Return the requested prefixes, narrowed to the token's. None means the whole space."""
        wanted = validation.prefixes(asked)
        if self.prefix is None:
            return wanted or None
        for prefix in wanted:
            if not covers(self.prefix, prefix) and not covers(prefix, self.prefix):
                raise self._outside("prefix", prefix)
        if not wanted or any(covers(prefix, self.prefix) for prefix in wanted):
            return (self.prefix,)
        return wanted

    def require_own_chat(self, chat_id: str | None) -> None:
        """Reject a chat id that is outside the token's prefix.

        Chat ids are shared across a space, and a session that joins a chat displaces its active
        session.
        """
        if self.prefix is not None and chat_id is not None and not covers(self.prefix, chat_id):
            raise self._outside("chat_id", chat_id)

    def _outside(self, field: str, name: str) -> HttpError:
        return HttpError(
            403,
            f"{field} {shown(name)} is outside this token's prefix. "
            f"Use {self.prefix!r}, or a name that starts with {f'{self.prefix}/'!r}.",
        )


class Authenticator:
    def __init__(self, tokens: Tokens, settings: Settings, *, local: bool) -> None:
        self._tokens = tokens
        self._launch_token = settings.launch_token
        # Not `admin`, or any local program could make the first token and lock the others out.
        rights = GRANTS["erase"] + GRANTS["metrics"]
        self._owner = Access(token_id=None, space=settings.space, prefix=None, rights=rights)
        self._allows_anonymous = local and settings.launch_token is None

    def access(self, authorization: str | None, *, forwarded: bool) -> Access:
        """Return what the Authorization header allows. This blocks while it reads the store."""
        if authorization is None:
            # Revoked tokens count, or revoking the last one would let everybody in.
            if self._allows_anonymous and not forwarded and not self._tokens.any_created():
                return self._owner
            raise _unauthorized("This request needs the header `Authorization: Bearer TOKEN`.")
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() == "bearer" and (secret := secret.strip()):
            launch_token = self._launch_token
            if launch_token and hmac.compare_digest(secret.encode(), launch_token.encode()):
                # This token appears in a URL, so it may not do anything irreversible.
                return replace(self._owner, rights=GRANTS["write"])
            if token := self._tokens.recognise(secret):
                rights = GRANTS[token.rights]
                return Access(
                    token_id=token.id, space=token.space, prefix=token.prefix, rights=rights
                )
        raise _unauthorized("This is not a bearer token of this store, or it has been revoked.")


def _unauthorized(reason: str) -> HttpError:
    message = f"{reason} `harkback token create` makes a token."
    return HttpError(401, message, {"WWW-Authenticate": "Bearer"})
