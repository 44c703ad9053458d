"""Generate the command reference from the commands' help."""

import inspect
import textwrap
from collections import Counter

import click

from harkback.interfaces.cli.app import harkback

# An option that is the same in this many commands is described once.
SHARED_FROM = 3


def generate():
    root = click.Context(harkback, info_name="harkback")
    contexts = list(walk(root))
    shared = shared_options(contexts)
    contents = [f"[{name}](#harkback-{name})" for name in harkback.list_commands(root)]
    return [
        "## Contents",
        wrap(", ".join(contents)),
        "## Shared options",
        "\n".join(bullet(option) for _, option in sorted(shared.items())),
        *(block for context in contexts for block in section(context, shared)),
    ]


def walk(context):
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            yield from walk(click.Context(group.get_command(context, name), context, name))


def options(context):
    """Map each option's flag to its usage and its help."""
    records = ((each, each.get_help_record(context)) for each in context.command.params)
    return {
        each.opts[0]: record
        for each, record in records
        if record and isinstance(each, click.Option)
    }


def shared_options(contexts):
    """Return the options to describe once. A flag with several meanings shares its commonest."""
    counts = Counter(item for context in contexts for item in options(context).items())
    shared = {}
    for (flag, option), count in counts.most_common():
        if count >= SHARED_FROM:
            shared.setdefault(flag, option)
    return shared


def section(context, shared):
    command, taken = context.command, options(context)
    assert command.help, f"{context.command_path} has no help"
    yield f"{'###' if context.parent and context.parent.parent else '##'} {context.command_path}"
    if arguments := [piece for each in command.params for piece in each.get_usage_pieces(context)]:
        yield f"`{context.command_path} {' '.join(arguments)}`"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        if paragraph.startswith("\b"):  # Click's mark for text that must not be wrapped.
            yield "```text\n" + textwrap.dedent(paragraph.partition("\n")[2]) + "\n```"
        else:
            yield wrap(paragraph)
    lines = [bullet(option) for flag, option in taken.items() if shared.get(flag) != option]
    if flags := [f"`{flag}`" for flag, option in taken.items() if shared.get(flag) == option]:
        lines.append(wrap(f"- [Shared](#shared-options): {', '.join(flags)}", "  "))
    if lines:
        yield "\n".join(lines)


def bullet(option):
    usage, help = option
    return wrap(f"- `{usage}`" + (f": {help}" if help else ""), "  ")


def wrap(text, indent=""):
    return textwrap.fill(
        " ".join(text.split()),
        100,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
