"""How long Claude Code's hooks take as whole processes, on a large store, with the default model.

    python -m eval.hook_times DATA WORK

DATA holds the files of the speed benchmark and the folder devmembench. One project's prefix holds
DevMemBench's sessions with the model's vectors, among records cut from LongMemEval with synthetic
ones. The prompts are DevMemBench's questions, alone and after a pasted page. The synthetic vectors
are like no prompt, so what is said here shows delivery: eval.hook_silence measures relevance.
The store is kept in WORK.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

import harkback
from eval.speed.systems.harkback_store import HarkbackStore
from eval.speed.texts import Texts
from harkback import Store, project_prefix
from harkback.evaluation.benchmark import Scope, Turn
from harkback.evaluation.datasets.devmembench import load_devmembench
from harkback.interfaces.hooks.failures import log_file
from harkback.models.spec import DEFAULT_EMBEDDER

_PASTED_CHARACTERS = 5000
_TURNS_SO_FAR = 400
_OTHER_RUNS = 7
_SHORTEST_QUOTE = 30
_TRANSCRIPT_MEGABYTES = (1, 10, 40)


class RandomVectors:
    name, revision, dimensions = DEFAULT_EMBEDDER, None, 384

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)

    def embed_documents(self, texts: list[str]) -> NDArray[np.float32]:
        return self._random.standard_normal((len(texts), self.dimensions), np.float32)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._random.standard_normal(self.dimensions, np.float32)


def add_sessions(store: Store, prefix: str, scope: Scope) -> None:
    for session in scope.sessions:
        store.session(f"{prefix}/{session.id}").add_many(
            {"text": turn.text, "role": turn.role, "author": turn.author, "at": session.at}
            for turn in session.turns
        )


def build(folder: Path, data: Path, size: int, prefix: str, scope: Scope) -> None:
    filler = Texts.read(data).records(size - len(scope.turns))
    records = [record._replace(session=f"{prefix}/{record.session}") for record in filler]
    HarkbackStore.build(staging := folder.with_suffix(".part"), records, RandomVectors(), "auto")
    with Store(staging) as store:
        add_sessions(store, prefix, scope)
    staging.rename(folder)


class Client:
    """It runs the hooks as Claude Code does, and keeps their times."""

    def __init__(self, store: Path, project: Path) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.complaints: dict[str, list[str]] = defaultdict(list)
        self.session = str(uuid.uuid4())
        self.store, self._project = store, project
        self.transcript = project / "transcript.jsonl"
        self.transcript.write_bytes(b"")

    def say(self, turns: Sequence[Turn]) -> None:
        with self.transcript.open("a", encoding="utf-8") as file:
            for turn in turns:
                ids = {"uuid": str(uuid.uuid4()), "sessionId": self.session}
                where = {"cwd": str(self._project), "timestamp": datetime.now(UTC).isoformat()}
                said = {"type": turn.role, "message": {"content": turn.text}}
                file.write(json.dumps(ids | where | said) + "\n")

    def run(self, row: str, event: str, **fields: Any) -> str:
        common = {"session_id": self.session, "transcript_path": str(self.transcript)}
        given = {"hook_event_name": event, "cwd": str(self._project), **common, **fields}
        command = [sys.executable, "-m", "harkback", "hook", "claude-code", "--store"]
        began = time.perf_counter()
        done = subprocess.run(
            [*command, str(self.store)],
            input=json.dumps(given),
            capture_output=True,
            text=True,
            check=True,
        )
        self.seconds[row].append(time.perf_counter() - began)
        self.complaints[row] += done.stderr.splitlines()[:1]
        return done.stdout


def _quotes(output: str, scope: Scope, sessions: Collection[str]) -> bool:
    """Go by the words, since a block leaves sessions' names out when room is short."""
    block = json.loads(output)["hookSpecificOutput"]["additionalContext"]
    quoted = [line.strip("> …") for line in block.splitlines() if line.startswith("> ")]
    texts = [turn.text for each in scope.sessions if each.id in sessions for turn in each.turns]
    return any(len(line) >= _SHORTEST_QUOTE and line in text for line in quoted for text in texts)


def measure(client: Client, scope: Scope, every: int) -> dict[str, str]:
    """Returns a remark for each row that has one."""
    remarks = {}
    page = " ".join(turn.text for turn in scope.turns)[-_PASTED_CHARACTERS:]
    for row, pasted in (("A prompt", ""), ("A prompt after a pasted page", f"{page}\n\n")):
        spoke = right = 0
        for question in scope.questions[::every]:
            said = client.run(row, "UserPromptSubmit", prompt=pasted + question.query)
            spoke += bool(said)
            right += bool(said) and _quotes(said, scope, question.gold["session"])
        remarks[row] = f"added context to {spoke}, from the right session to {right}"
    client.say((scope.turns * _TURNS_SO_FAR)[:_TURNS_SO_FAR])
    for _ in range(_OTHER_RUNS):
        client.run("", "Stop")  # Until the turns so far are embedded.
    for number in range(_OTHER_RUNS):
        client.run("Start", "SessionStart", source="startup")
        for row, event in (
            ("After a reply, in the background", "Stop"),
            ("Before compaction", "PreCompact"),
            ("End", "SessionEnd"),
        ):
            client.say(scope.turns[2 * number : 2 * number + 2])
            client.run(row, event)
    return remarks


def measure_growth(client: Client, scope: Scope) -> None:
    """Time the capture of one more exchange, as the chat grows long."""
    for megabytes in _TRANSCRIPT_MEGABYTES:
        while client.transcript.stat().st_size < megabytes * 1e6:
            client.say(scope.turns[:_TURNS_SO_FAR])
            client.run("", "SessionEnd")
        for number in range(_OTHER_RUNS):
            client.say(scope.turns[2 * number : 2 * number + 2])
            client.run(f"End, after {megabytes} MB of chat", "SessionEnd")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--size", default=100_000, show_default=True, help="Records in the store.")
@click.option("--every", default=4, show_default=True, help="Ask one question in this many.")
def main(data: Path, work: Path, size: int, every: int) -> None:
    (project := work / "project").mkdir(parents=True, exist_ok=True)
    os.environ.pop("CLAUDE_PROJECT_DIR", None)
    (scope,) = load_devmembench(data / "devmembench").scopes
    prefix, folder = project_prefix(project), work / f"store-{size}"
    if not folder.exists():
        build(folder, data, size, prefix, scope)
    compileall.compile_dir(harkback.__path__[0], quiet=1)  # As an installer does.
    client = Client(folder, project)
    client.run("", "UserPromptSubmit", prompt="Is the store in the system's cache?")
    try:
        remarks = measure(client, scope, every)
        with tempfile.TemporaryDirectory(dir=work) as scratch:  # The kept store stays its size.
            client.store = shutil.copytree(folder, Path(scratch, "store"))
            measure_growth(client, scope)
        del client.seconds[""]
    finally:
        with Store(folder) as store:
            store.forget(prefix=f"{prefix}/claude-code")
    click.echo(f"{size:,} records under one prefix. Seconds for the whole process.\n")
    click.echo(
        "| Hook | Runs | Median | Slowest | Failed or partial | |\n|---|---|---|---|---|---|"
    )
    for row, seconds in client.seconds.items():
        cells = (row, len(seconds), f"{np.median(seconds):.2f}", f"{max(seconds):.2f}")
        ending = (len(client.complaints[row]), remarks.get(row, ""))
        click.echo(f"| {' | '.join(map(str, (*cells, *ending)))} |")
    for complaint in sorted({line for lines in client.complaints.values() for line in lines}):
        click.echo(f"{complaint} (also in {log_file()})")


if __name__ == "__main__":
    main()
