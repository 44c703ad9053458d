"""The command that opens the inspector."""

import secrets
import threading
from dataclasses import replace

import click

from harkback.interfaces import http
from harkback.interfaces.cli.options import Target, pass_target
from harkback.interfaces.cli.render import print_json, print_note


@click.command()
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
        lambda space: replace(target, space=space).open(create=False),
        http.Settings(port=port, space=target.space, access_log=False, launch_token=secret),
        announce,
    )


def _open_in_browser(address: str) -> None:
    import webbrowser

    if not webbrowser.open(address):
        print_note("No browser could be started. Open that address in one.")


COMMANDS = (ui,)
