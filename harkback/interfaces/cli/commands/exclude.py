"""`harkback exclude`, which keeps a project out of the memory."""

from pathlib import Path

import click

from harkback.errors import InvalidInputError
from harkback.interfaces.cli.app import harkback
from harkback.interfaces.cli.options import json_option
from harkback.interfaces.cli.render import one_line, print_json, print_note
from harkback.transcripts.exclusions import Exclusions
from harkback.transcripts.projects import project_folder, project_prefix


@harkback.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), required=False)
@click.option("--undo", is_flag=True, help="Take the project off the list again.")
@click.option("--list", "only_list", is_flag=True, help="Show the list, and change nothing.")
@json_option
def exclude(folder: Path | None, undo: bool, only_list: bool, as_json: bool) -> None:
    """Save nothing from a project: by default, the one that you are in.

    The hooks do nothing there, the agent's tools only read, and `import` skips its chats. This
    holds for every store, for the folders inside it, and for other clones of its repository.
    It prints the excluded projects.
    """
    prefixes, notes = dict(Exclusions.saved().prefixes), []
    if only_list and (folder or undo):
        raise click.UsageError("--list takes no folder, and no --undo.")
    if not only_list:
        given = (folder or Path()).expanduser().resolve()
        top = project_folder(given)
        is_in_dotfiles = given != top == Path.home().resolve()  # That repository is no project.
        folder = given if is_in_dotfiles else top
        if undo:
            if prefixes.pop(str(folder), None) is None:
                raise InvalidInputError(f"{folder} is not on the list. See it with --list.")
        else:
            prefixes[str(folder)] = "" if is_in_dotfiles else project_prefix(folder)
            notes += [f"There is no folder {given} now."] * (not given.is_dir())
            notes += ["What is saved already stays. To erase it, see `harkback sessions list`."]
        Exclusions(prefixes).save()
    if as_json:
        print_json([{"folder": path, "prefix": prefix} for path, prefix in prefixes.items()])
    else:
        for path, prefix in prefixes.items():
            click.echo(f"{one_line(path)}\t{one_line(prefix)}")
    print_note(*notes)
