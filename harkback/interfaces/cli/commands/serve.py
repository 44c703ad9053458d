"""Commands for the HTTP service: serve, ui and token."""

import functools
import secrets
import threading
from dataclasses import replace
from typing import Any

import click

from harkback import Store
from harkback.core import validation
from harkback.interfaces import http
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import Target, pass_store, pass_target
from harkback.interfaces.cli.render import one_line, print_json, print_note
from harkback.interfaces.cli.tables import print_listing
from harkback.interfaces.http.settings import MEGABYTE, Settings
from harkback.memory.access_tokens import RIGHTS, NewToken, Rights, Tokens

_number_option = functools.partial(click.option, metavar="N", show_default=True)


def _seconds(_: click.Context, __: click.Parameter, age: str) -> float:
    return validation.duration(age, "--rewrite-interval") / 1e6


@harkback.command()
@_number_option(
    "--port", type=click.IntRange(0, 65535), default=Settings.port, help="0 takes any free one."
)
@click.option(
    "--host",
    metavar="ADDRESS",
    default=Settings.host,
    show_default=True,
    help="Where to listen. For any address but loopback, create a token first.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="A DNS name by which clients reach the server. Create a token first. Repeatable.",
)
@_number_option(
    "--max-body-mb",
    type=click.IntRange(1),
    default=Settings.max_body_bytes // MEGABYTE,
    help="A larger request gets 413.",
)
@_number_option(
    "--rate-limit",
    type=click.IntRange(0),
    default=Settings.rate_limit,
    help="Requests a second for each token; more get 429. 0 means no limit.",
)
@_number_option(
    "--open-spaces",
    type=click.IntRange(2),
    default=Settings.open_spaces,
    help="How many spaces to keep open, each with its cache. --space is always one.",
)
@click.option(
    "--rewrite-interval",
    metavar="AGE",
    default=f"{Settings.rewrite_interval:.0f}s",
    show_default=True,
    callback=_seconds,
    help="How long deferred erasures gather before one rewrite finishes them, such as 15m or 6h.",
)
@click.option("--access-log/--no-access-log", default=True, help="Log a line for each request.")
@click.option("--reranker", metavar="MODEL", help="The cross-encoder for requests that rerank.")
@click.option("--redact", is_flag=True, help="Take keys and passwords out of all that is written.")
@pass_target
def serve(
    target: Target,
    as_json: bool,
    max_body_mb: int,
    reranker: str | None,
    redact: bool,
    **settings: Any,
) -> None:
    """Serve the store over HTTP: the API at /v1, MCP at /mcp and the inspector at /.

    Until the store has had a token, programs on this machine need none, and work in --space.
    From then on every request needs one. SIGTERM or Ctrl-C gives running requests 20 seconds.
    """

    def announce(url: str) -> None:
        if as_json:
            print_json({"url": url})
        else:
            click.echo(f"Listening on {url}")

    http.serve(
        lambda space: replace(target, named_space=space).open(reranker=reranker, redact=redact),
        Settings(space=target.space, max_body_bytes=max_body_mb * MEGABYTE, **settings),
        announce,
    )


@harkback.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=0,
    help="Keep to one port, so that bookmarks last. Default: any free one.",
)
@click.option("--browser/--no-browser", default=True, help="Open the page in your browser.")
@pass_target
def ui(target: Target, port: int, browser: bool, as_json: bool) -> None:
    """See what the store remembers, in your browser, until Ctrl-C.

    It listens on loopback only. The address that it prints holds a secret, which lets its
    holder read and write in --space until the command ends.
    """
    secret = secrets.token_urlsafe(32)

    def announce(url: str) -> None:
        address = f"{url}/#launch={secret}"  # A browser sends no fragment to any server.
        if as_json:
            print_json({"url": address})
        else:
            click.echo(f"The inspector is at {address}\nPress Ctrl-C to stop it.")
        if browser:
            # Opening some browsers returns only when they close, and requests wait for this call.
            threading.Thread(target=_open_in_browser, args=(address,), daemon=True).start()

    http.serve(
        lambda space: replace(target, named_space=space).open(create=False),
        Settings(
            port=port,
            space=target.space,
            rewrite_interval=None,
            access_log=False,
            launch_token=secret,
        ),
        announce,
    )


def _open_in_browser(address: str) -> None:
    import webbrowser

    if not webbrowser.open(address):
        print_note("No browser could be started. Open that address in one.")


@harkback.group()
def token() -> None:
    """Manage the bearer tokens of `harkback serve`."""


@token.command()
@click.option("--name", help="Who or what it is for.")
@click.option("--prefix", help="Bind it to the sessions under this prefix. Default: all of them.")
@click.option(
    "--rights",
    type=click.Choice(RIGHTS),
    default="write",
    show_default=True,
    help="write includes read, and erase includes both. admin adds managing tokens over HTTP. "
    "metrics reads /metrics and nothing else.",
)
@pass_target
def create(
    target: Target, name: str | None, prefix: str | None, rights: Rights, as_json: bool
) -> None:
    """Make a token for --space, and print it. Only its hash is kept, so it is shown once.

    From the first token on, every request to a server of this store needs one.

    \b
      TOKEN=$(harkback token create --space acme --prefix alice --rights read)
    """
    Tokens.check(name=name, prefix=prefix, rights=rights)  # Before a store is created for it.
    with target.open() as store:
        made, secret = Tokens(store).create(name=name, prefix=prefix, rights=rights)
    if as_json:
        print_json(NewToken(**vars(made), token=secret).to_dict())
        return
    click.echo(secret)
    print_note(
        f"The token {made.id} may {made.allowed_actions}. Keep it now: it is not shown again."
    )


@token.command("list")
@pass_store
def list_(store: Store, as_json: bool) -> None:
    """List the tokens of every space, revoked ones included."""
    tokens = Tokens(store).list()
    heading = ("id", "space", "prefix", "rights", "created", "revoked", "name")
    rows = [(t.id, t.space, t.prefix, t.rights, t.created_at, t.revoked_at, t.name) for t in tokens]
    print_listing("tokens", tokens, heading, rows, as_json)


@token.command()
@click.argument("id")
@pass_store
def revoke(store: Store, id: str, as_json: bool) -> None:
    """Revoke a token, given its ID or the token itself. Every server refuses it from now on."""
    revoked = Tokens(store).revoke(id)
    if as_json:
        print_json(revoked.to_dict())
    else:
        click.echo(
            one_line(f"Revoked the token {revoked.id}, which could {revoked.allowed_actions}.")
        )
