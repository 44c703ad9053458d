"""How long a profile takes over a large store, beside a keyword recall of the same scope.

    python -m eval.profile_times DATA LOCATION

DATA holds the files of the speed benchmark. The store is kept at LOCATION, a new folder or a
PostgreSQL URL. Its records are cut from LongMemEval, and have synthetic vectors.
"""

import compileall
import itertools
import subprocess
import sys
from pathlib import Path
from statistics import median

import click

import harkback
from eval.hook_times import RandomVectors
from eval.speed.texts import Texts
from eval.speed.timing import Contestant, race
from harkback import Store

_PREFIX = "person"
_NEW_PROCESS = "import sys, harkback; store = harkback.Store(sys.argv[1]); "


def fill(store: Store, texts: Texts, size: int) -> None:
    for session, records in itertools.groupby(texts.records(size), lambda record: record.session):
        store.session(f"{_PREFIX}/{session}").add_many(
            {"text": record.text, "role": record.role, "at": record.at} for record in records
        )
    store.optimize()


def in_a_new_process(location: str, code: str) -> Contestant[str]:
    command = [sys.executable, "-c", _NEW_PROCESS + code, location]
    return Contestant(lambda query: subprocess.run([*command, query], check=True))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("location")
@click.option("--size", default=100_000, show_default=True, help="Records in the store.")
def main(data: Path, location: str, size: int) -> None:
    texts = Texts.read(data)
    compileall.compile_dir(harkback.__path__[0], quiet=1)  # As an installer does.
    with Store(location, embedder=RandomVectors()) as store:
        if not store.stats().records:
            fill(store, texts, size)
        chat, numbers = store.session(f"{_PREFIX}/new"), itertools.count()

        def state_something() -> None:
            chat.add(f"I am allergic to additive {next(numbers)}, so never suggest it.")

        warm = {
            "Keyword recall": Contestant[str](
                lambda query: store.recall(query, prefix=_PREFIX, mode="keyword")
            ),
            "Profile": Contestant[str](lambda _: store.profile(prefix=_PREFIX)),
            "Profile, after a lasting statement": Contestant[str](
                lambda _: store.profile(prefix=_PREFIX), state_something
            ),
        }
        times = race(warm, texts.questions[:120])
        store.erase(store.plan_erase(session=chat.name).token)  # So that a rerun is alike.
    recall = f"store.recall(sys.argv[2], prefix={_PREFIX!r}, mode='keyword')"
    cold = {
        "New process, opening the store alone": in_a_new_process(location, ""),
        "New process, keyword recall": in_a_new_process(location, recall),
        "New process, profile": in_a_new_process(
            location, f"assert store.profile(prefix={_PREFIX!r})"
        ),
    }
    times |= race(cold, texts.questions[:13], warm_up=1, round_size=1)
    click.echo(f"{size:,} records under one prefix, in milliseconds.\n")
    click.echo("| | Median | Slowest |\n|---|--:|--:|")
    for name, each in times.items():
        click.echo(f"| {name} | {median(each):.1f} | {max(each):.1f} |")


if __name__ == "__main__":
    main()
