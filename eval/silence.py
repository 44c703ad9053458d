"""How well `Store.context` tells a question that the store can answer from one that it cannot.

    python -m eval.silence locomo10.json --limit 5     # where the bars were set
    python -m eval.silence locomo10.json --skip 5      # held out

Each LoCoMo question is asked three times: of its own conversation, of that conversation without
the sessions that hold the evidence, and of the next conversation. The speakers' names are masked
in the question, since a name alone would tell the last case from the others. The first
two cases are also asked with the names kept.
"""

import re
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import click
import numpy as np
from platformdirs import user_cache_path

from harkback import Store
from harkback.evaluation.benchmark import Scope
from harkback.evaluation.datasets.locomo import load_locomo
from harkback.evaluation.vector_cache import CachedEmbedder
from harkback.models.loading import load_embedder
from harkback.models.spec import DEFAULT_EMBEDDER, ModelSpec
from harkback.retrieval.request import Mode

CASES = ("answerable", "evidence removed", "other conversation")


def masked(query: str, names: set[str]) -> str:
    name = "|".join(map(re.escape, names))
    return re.sub(rf"\b(?:{name})\b", "they", re.sub(rf"\b(?:{name})['’]s\b", "their", query))


def load(store: Store, number: int, scope: Scope) -> dict[str, str]:
    """Store a conversation, and return each record's id by its turn's."""
    ids: dict[str, str] = {}
    for session in scope.sessions:
        added = store.session(f"{number}/{session.id}").add_many(
            {"text": turn.text, "author": turn.author, "at": session.at} for turn in session.turns
        )
        ids |= {turn.id: record.id for turn, record in zip(session.turns, added, strict=True)}
    return ids


def report(store: Store, scopes: list[Scope], ids: list[dict[str, str]], mode: Mode) -> None:
    relevance, quoted = defaultdict(list), []
    for number, scope in enumerate(scopes):
        names = {turn.author for turn in scope.turns if turn.author}
        for question in scope.questions:
            rest = [
                f"{number}/{s.id}" for s in scope.sessions if s.id not in question.gold["session"]
            ]
            prefixes = (str(number), rest, str((number + 1) % len(scopes)))
            for case, prefix in zip(CASES, prefixes, strict=True):
                query = masked(question.query, names)
                block = store.context(query, prefix=prefix, mode=mode, **question.arguments)
                if block.notes:
                    raise click.ClickException(" ".join(block.notes))
                relevance[case].append(block.relevance)
            named = {"query": question.query, "mode": mode, **question.arguments}
            relevance["evidence removed, names kept"].append(
                store.context(prefix=rest, **named).relevance
            )
            block = store.context(prefix=str(number), **named)
            relevance["answerable, names kept"].append(block.relevance)
            quoted.append(
                np.mean([ids[number][turn] in block.ids for turn in question.gold["record"]])
            )
    click.echo(f"{mode}: {len(quoted)} questions")
    for bar in (1.0, float(np.quantile(relevance["answerable"], 0.1))):
        shares = ", ".join(f"{c} {np.mean(np.array(relevance[c]) >= bar):.1%}" for c in relevance)
        click.echo(f"  answered at min_relevance={bar:.3f}: {shares}")
    click.echo(
        f"  evidence turns quoted in the default block, names unmasked: {np.mean(quoted):.1%}"
    )


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--skip", default=0, help="Conversations to skip.")
@click.option("--limit", default=10, help="Conversations to use.")
def main(path: Path, skip: int, limit: int) -> None:
    scopes = list(load_locomo(path, slice(skip, skip + limit)).scopes)
    cache = user_cache_path("harkback", appauthor=False) / "eval"
    with (
        closing(CachedEmbedder(load_embedder(ModelSpec(DEFAULT_EMBEDDER)), cache)) as embedder,
        tempfile.TemporaryDirectory() as folder,
        Store(folder, embedder=embedder) as store,
    ):
        ids = [load(store, number, scope) for number, scope in enumerate(scopes)]
        for mode in ("hybrid", "keyword"):
            report(store, scopes, ids, mode)


if __name__ == "__main__":
    main()
