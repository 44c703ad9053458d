"""An administrator's view of a server's tokens."""

import builtins
from functools import partial

from harkback.core.validation import OneOrMore
from harkback.interfaces.remote import paging
from harkback.interfaces.remote.decoding import decoded
from harkback.interfaces.remote.routing import Remote, call
from harkback.memory.access_tokens import NewToken, Rights, Token


class RemoteTokens(Remote):
    """The tokens within an administrator's space and prefix. Only a `RemoteStore` has this."""

    def create(
        self, *, name: str | None = None, prefix: str | None = None, rights: Rights = "write"
    ) -> NewToken:
        """Make a token that may read, write or erase. Only this result has its secret, `token`."""
        made = call(self, "tokens/create", name=name, prefix=prefix, rights=rights)
        return decoded(NewToken, made)

    def revoke(self, id: str) -> Token:
        """Revoke a token, given its id or its secret."""
        return decoded(Token, call(self, "tokens/revoke", id=id))

    def list(
        self, *, prefix: OneOrMore = None, limit: int | None = 50, offset: int = 0
    ) -> builtins.list[Token]:
        """List the tokens within `prefix`, oldest first, revoked ones included."""
        page = partial(call, self, "tokens/list", prefix=prefix)
        return [decoded(Token, each) for each in paging.listing(page, "tokens", limit, offset)]
