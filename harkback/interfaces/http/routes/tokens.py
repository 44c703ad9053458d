"""Create, list and revoke the tokens within an administrator's space and prefix."""

import logging
from dataclasses import dataclass

from harkback.interfaces.http import arguments as args
from harkback.interfaces.http.errors import HttpError
from harkback.interfaces.http.operations import Call, Group
from harkback.memory.access_tokens import NewToken, Rights, Token, Tokens

tokens = Group("tokens")

_log = logging.getLogger("harkback.http")


class CreateToken(args.Arguments):
    name: str | None = None
    """Who or what it is for."""
    prefix: args.Name | None = None
    """Bind it to the sessions under this prefix. By default, the administrator's."""
    rights: Rights = "write"
    """`read`, `write` or `erase`. Only `harkback token create` grants the others."""


class ListTokens(args.Under, args.Paged):
    pass


class RevokeToken(args.Arguments):
    id: str
    """The token's id, or the token itself."""


@dataclass
class TokenPage:
    tokens: list[Token]
    next_offset: int | None


@tokens.operation("admin")
def create(call: Call, arguments: CreateToken) -> NewToken:
    """Make a token for the administrator's space. Only this response has its secret."""
    admin, rights = call.access, arguments.rights
    # If administrators could make others, revoking one that has leaked would not stop it.
    if rights == "admin" or rights not in admin.rights:
        raise HttpError(
            403,
            f"An administrator cannot grant the {rights} right. Ask for read, write or erase, "
            f"or run `harkback token create --rights {rights}` where the store is.",
        )
    prefix = admin.prefix
    if arguments.prefix is not None:
        prefix = admin.session(arguments.prefix.removesuffix("/") or arguments.prefix, "prefix")
    token, secret = Tokens(call.store).create(
        name=arguments.name, prefix=prefix, rights=rights, by=admin.token_id
    )
    _log.info("The token %s created the token %s.", admin.token_id, token.id)
    return NewToken(**vars(token), token=secret)


@tokens.operation("admin", "list")
def list_(call: Call, arguments: ListTokens) -> TokenPage:
    """A page of the tokens within the prefix, oldest first, revoked ones included."""
    return TokenPage(*arguments.fetch(Tokens(call.store).within, call.scoped(arguments)))


@tokens.operation("admin")
def revoke(call: Call, arguments: RevokeToken) -> Token:
    """Revoke a token. Every server refuses it from now on. Repeating this changes nothing."""
    token = Tokens(call.store).revoke_within(call.access.prefixes(None), arguments.id)
    _log.info("The token %s revoked the token %s.", call.access.token_id, token.id)
    return token
