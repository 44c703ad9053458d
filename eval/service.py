"""The throughput of `harkback serve` under many clients, against the library's own.

    python -m eval.service --data FOLDER

Both sides start from copies of one store, with the default model, and do the same calls: LoCoMo's
questions as recalls under their conversation's prefix, and its later turns as writes. They take
turns, round by round. The library is measured at several numbers of threads, and its best counts.
The clients run on the server's machine, so their work is charged to the server.

The exit status is 1 if a call fails, an acknowledged write is missing, or the target is missed.
"""

import http.client
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import click
import psutil

from eval.speed.texts import FILES, whole_turns
from harkback import Store
from harkback.evaluation.datasets.locomo import load_locomo
from harkback.memory.access_tokens import Tokens
from harkback.models.cores import usable_cores

TARGET = 0.7
_WARM_UP_CALLS = 100
_PATIENCE_SECONDS = 120


class Call(NamedTuple):
    operation: str
    arguments: dict[str, Any]


Perform = Callable[[Call], str | None]
"""Gives a write's id. It raises if the call fails, or if a recall is empty or partial."""


@dataclass
class Side:
    name: str
    folder: Path
    threads: int
    perform: Perform
    processes: Sequence[psutil.Process]
    rates: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)
    cpu_seconds: float = 0.0
    written: dict[str, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)

    def run(self, calls: Sequence[Call]) -> None:
        cpu, started = self._cpu(), time.perf_counter()
        with ThreadPoolExecutor(self.threads) as pool:
            self.latencies += pool.map(self._timed, calls)
        self.rates.append(len(calls) / (time.perf_counter() - started))
        self.cpu_seconds += self._cpu() - cpu

    def warm_up(self, calls: Sequence[Call]) -> None:
        self.run(calls)
        self.rates, self.latencies, self.cpu_seconds = [], [], 0.0

    def _timed(self, call: Call) -> float:
        started = time.perf_counter()
        try:
            if (id := self.perform(call)) is not None:
                self.written[id] = call.arguments["text"]
        except Exception as error:
            self.errors.append(f"{call.operation}: {error!r}")
        return time.perf_counter() - started

    def _cpu(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)


def workload(data: Path, store: Store, records: int, write_share: float) -> Iterator[Call]:
    """Fills the store with the start of each conversation, and then gives calls for ever."""
    locomo = load_locomo(data / FILES[0])
    each, later, asked = records // len(locomo.scopes), [], []
    for number, scope in enumerate(locomo.scopes):
        turns = whole_turns(prefix := f"user-{number}", scope.sessions)
        asked += [{"query": question.query, "prefix": prefix} for question in scope.questions]
        for turn in turns[:each]:
            store.session(turn.session).add(turn.text, author=turn.author, at=turn.at, defer=True)
        later += turns[each:] or turns
    store.optimize()

    def calls(chance: random.Random) -> Iterator[Call]:
        while True:
            if chance.random() < write_share:
                turn = chance.choice(later)
                said = {"session": turn.session, "text": turn.text, "author": turn.author}
                yield Call("messages/add", said)
            else:
                yield Call("recall", chance.choice(asked))

    return calls(random.Random(0))


def in_library(store: Store) -> Perform:
    def perform(call: Call) -> str | None:
        if call.operation == "recall":
            hits = store.recall(**call.arguments)
            _require_whole(hits, hits.notes)
            return None
        session, text, author = (call.arguments[name] for name in ("session", "text", "author"))
        return store.session(session).add(text, author=author).id

    return perform


def over_http(port: int, token: str, stack: ExitStack) -> Perform:
    """Each client keeps one connection."""
    own = threading.local()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def perform(call: Call) -> str | None:
        if not hasattr(own, "connection"):
            own.connection = _connection(port)
            stack.callback(own.connection.close)
        body = json.dumps(call.arguments).encode()
        own.connection.request("POST", f"/v1/{call.operation}", body, headers)
        response = own.connection.getresponse()
        answer = json.loads(response.read())
        if response.status != 200:
            raise RuntimeError(f"{response.status} {answer}")
        if call.operation == "recall":
            _require_whole(answer["hits"], answer["notes"])
            return None
        return str(answer["id"])

    return perform


def _connection(port: int) -> http.client.HTTPConnection:
    """A server that hangs must count as an error, and not hang the benchmark."""
    return http.client.HTTPConnection("127.0.0.1", port, timeout=_PATIENCE_SECONDS)


def _wait_until_ready(port: int) -> None:
    """While its model loads, a server answers by keyword, where the library would wait."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with closing(_connection(port)) as probe:
            probe.request("GET", "/readyz")
            if probe.getresponse().status == 200:
                return
        time.sleep(0.2)
    raise click.ClickException(f"The server was not ready within {_PATIENCE_SECONDS} seconds.")


def _require_whole(hits: Sequence[object], notes: Sequence[str]) -> None:
    """Without its model, a side would be far quicker. A write in hand has a vector pending."""
    if not hits or any(not note.startswith("Vectors are pending") for note in notes):
        raise RuntimeError(f"{len(hits)} hits, with the notes {notes}")


@contextmanager
def serving(folder: Path) -> Iterator[tuple[int, psutil.Process]]:
    """The command with its defaults, but for the rate limit, which a quick machine would reach."""
    command = [sys.executable, "-m", "harkback", "serve", "--store", str(folder), "--port", "0"]
    with (
        (log := folder.with_suffix(".log")).open("w") as errors,
        subprocess.Popen(
            [*command, "--json", "--rate-limit", "0"], stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        try:
            if not (process.stdout and (line := process.stdout.readline())):
                raise click.ClickException(log.read_text())
            _wait_until_ready(port := int(json.loads(line)["url"].rpartition(":")[2]))
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


def lost_writes(side: Side) -> int:
    with Store(side.folder, create=False) as store:
        kept = {record.id: record.text for record in store.records(limit=None)}
    return sum(kept.get(id) != text for id, text in side.written.items())


def report(sides: Sequence[Side]) -> bool:
    """The server's side is the last."""
    click.echo(
        "| Side | Calls a second | Rounds | CPU ms a call | p50 ms | p99 ms | Errors | Lost |"
    )
    click.echo("|---|---:|---:|---:|---:|---:|---:|---:|")
    faults = 0
    for side in sides:
        lost, centiles = lost_writes(side), statistics.quantiles(side.latencies, n=100)
        faults += lost + len(side.errors)
        click.echo(
            f"| {side.name} | {statistics.median(side.rates):.0f} "
            f"| {min(side.rates):.0f} to {max(side.rates):.0f} "
            f"| {side.cpu_seconds / len(side.latencies) * 1000:.1f} | {centiles[49] * 1000:.0f} "
            f"| {centiles[98] * 1000:.0f} | {len(side.errors)} | {lost} of {len(side.written)} |"
        )
    *library, server = (statistics.median(side.rates) for side in sides)
    share = server / max(library)
    click.echo(f"\nThe server has {share:.0%} of the library's best. The target is {TARGET:.0%}.")
    for error in [error for side in sides for error in side.errors][:5]:
        click.echo(error, err=True)
    return share >= TARGET and not faults


@click.command(help=__doc__.partition("\n")[0])
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help=f"Holds {FILES[0]}.",
)
@click.option("--clients", type=click.IntRange(1), default=32, show_default=True)
@click.option("--records", type=click.IntRange(10), default=3000, show_default=True)
@click.option("--writes", type=click.FloatRange(0, 1), default=0.2, show_default=True)
@click.option("--calls", type=click.IntRange(2), default=500, show_default=True, help="A round.")
@click.option("--rounds", type=click.IntRange(1), default=21, show_default=True)
def main(data: Path, clients: int, records: int, writes: float, calls: int, rounds: int) -> None:
    here = psutil.Process()
    with tempfile.TemporaryDirectory(prefix="harkback-service-") as name:
        work, sides = Path(name), []
        with ExitStack() as stack:
            original = stack.enter_context(Store(work / "original"))
            stream = workload(data, original, records, writes)
            _, token = Tokens(original).create()
            cores = usable_cores()
            for threads in sorted({1, cores, 2 * cores, clients}):
                folder = original.backup(work / f"library-{threads}")
                perform = in_library(stack.enter_context(Store(folder)))
                label = f"Library, {threads} thread{'s' * (threads > 1)}"
                sides.append(Side(label, folder, threads, perform, [here]))
            port, server = stack.enter_context(serving(folder := original.backup(work / "server")))
            perform = over_http(port, token, stack)
            sides.append(Side(f"HTTP, {clients} clients", folder, clients, perform, [here, server]))
            warm_up = [next(stream) for _ in range(_WARM_UP_CALLS)]
            for side in sides:
                side.warm_up(warm_up)
            for number in range(rounds):
                batch = [next(stream) for _ in range(calls)]
                for side in sides if number % 2 else reversed(sides):
                    side.run(batch)
        sys.exit(0 if report(sides) else 1)


if __name__ == "__main__":
    main()
