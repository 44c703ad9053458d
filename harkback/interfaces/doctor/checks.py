"""Check a connection from its files to its last capture. A failure ends the checks that need it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from harkback import Store, project_prefix
from harkback.errors import HarkbackError, ModelError
from harkback.interfaces.connect import cautions, stores, token_files
from harkback.interfaces.connect.connections import Connection
from harkback.interfaces.connect.server_entries import Command
from harkback.interfaces.doctor import approvals, probes
from harkback.interfaces.doctor.findings import Finding, has_problem, note, ok, problem
from harkback.interfaces.hooks import captures, failures
from harkback.interfaces.hooks.agents import Agent, Step
from harkback.memory import hooks
from harkback.transcripts.exclusions import Exclusions

_FAILURES_SHOWN = 3


def examine(project: Path | None) -> dict[Connection, list[Finding]]:
    """Check each connection that holds in a project: the project's own, and the user's."""
    report = {}
    for connection in dict.fromkeys([*Connection.possible(project), *Connection.possible(None)]):
        findings: list[Finding] = []
        try:
            if connection.exists():
                findings.extend(_checked(connection, project))
        except (HarkbackError, OSError) as error:
            findings.append(problem("configuration", str(error)))
        if findings:
            report[connection] = findings
    return report


def check_store(location: Path | str, space: str | None, token: str | None) -> list[Finding]:
    try:
        with stores.open_store(location, space, token, create=False) as store:
            return [_writable(store), _models(store)]
    except HarkbackError as error:
        return [problem("store", str(error))]


def _checked(connection: Connection, project: Path | None) -> Iterator[Finding]:
    client, server = connection.client, connection.server()
    again = f"Run `harkback connect {connection.arguments}` again."
    yield from (found := list(_configuration(connection, server, project, again)))
    yield from approvals.obstacles(connection, project)
    if server is None or not connection.is_vouched_for():
        return
    if not has_problem(found):
        yield ok("configuration", ", ".join(map(str, dict.fromkeys(connection.paths))))
    folder, options = project or Path.cwd(), dict(pairwise(server.words))
    location = stores.locate(options.get("--store"))
    file = options.get("--token-file")
    token = token_files.read(Path(file)) if file else token_files.from_environment()
    with _pinned(server.environment):
        yield from (found := check_store(location, options.get("--space"), token))
        if not has_problem(found):
            yield probes.server(server, folder, client.passes_environment, again)
        if client.hooks is None or not (installed := connection.hooks()):
            return
        if not has_problem(found):
            yield from probes.hooks(client.hooks.agent, installed, folder, again)
        yield from _history(client.hooks.agent, stores.store_name(location), project)


def _configuration(
    connection: Connection, server: Command | None, project: Path | None, again: str
) -> Iterator[Finding]:
    def wrong(message: str, remedy: str = again) -> Finding:
        return problem("configuration", message, remedy)

    client, paths = connection.client, connection.paths
    if server is None:
        yield wrong(f"{paths.server} has no harkback server.")
    elif not connection.is_vouched_for():
        yield wrong("Its commands are not as this version wrote them here, so they were not run.")
    elif connection.project and not _has_prefix(server.words, project_prefix(connection.project)):
        yield wrong("The tools use another prefix than the project's. Has its remote changed?")
    if server and not connection.hooks_agree_with(server.words):
        yield wrong("The hooks and the tools differ in their store, prefixes or redaction.")
    yield from (note("configuration", caution) for caution in cautions.hidden_servers(connection))
    events = {hook.event for hook in connection.hooks()}
    if client.hooks and (missing := [e for e in client.hooks.agent.events if e not in events]):
        yield wrong(f"{paths.hooks} lacks the hooks {', '.join(missing)}.")
    if events and connection.project and client.for_user and Connection(client, None).hooks():
        remedy = f"Run `harkback disconnect {client.name}`."
        yield wrong("It is also connected with --user, so its hooks run twice.", remedy)


def _has_prefix(words: Sequence[str], prefix: str) -> bool:
    return "--project" in words or prefix in words


@contextmanager
def _pinned(environment: Mapping[str, str]) -> Iterator[None]:
    """Look for the models and the logs where the agent's commands do."""
    before = os.environ.copy()
    os.environ.update({n: v for n, v in environment.items() if n in stores.PINNED_VARIABLES})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _writable(store: Store) -> Finding:
    if not hooks.may_write(store):
        message = "The token cannot write, so nothing is remembered or captured."
        return note("store", message, "Connect again with a token that can.")
    hooks.wait_until_writable(store)
    stats = store.stats()
    message = f"{store.location} can be written, and holds {stats.messages:,} messages."
    if not stats.pending_vectors:
        return ok("store", message)
    message += f" {stats.pending_vectors:,} passages are found only by keyword so far."
    return note("store", message, "They are embedded in time, or now by `harkback optimize`.")


def _models(store: Store) -> Finding:
    try:
        return ok("model", f"{hooks.try_models(store)} works.")
    except ModelError as error:
        return problem("model", str(error))


def _history(agent: Agent, store: str, project: Path | None) -> Iterator[Finding]:
    prefix = project_prefix(project) if project else None
    last = captures.last(agent.name, store, prefix)
    if project and Exclusions.saved().covers(str(project)):
        yield note("capture", "This project is excluded.", "`harkback exclude --undo` ends that.")
    elif last:
        yield ok("capture", f"The last was at {last.astimezone():%Y-%m-%d %H:%M}.")
    else:
        remedy = f"Restart {agent.title}, finish one turn, and check again."
        yield note("capture", "No chat has been captured here yet.", remedy)
    own = [
        failure for failure in failures.recent(store, prefix) if failure.agent in (agent.name, None)
    ]
    for failure in own[:_FAILURES_SHOWN]:
        is_capture = agent.events.get(failure.event) not in (Step.BRIEF, Step.RECALL, None)
        is_last = last is None or datetime.fromisoformat(failure.last_at) > last
        yield (problem if is_capture and is_last else note)("log", str(failure))
