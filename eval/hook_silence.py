"""How often the prompt hook adds something to prompts that memory bears on, and to others.

    python -m eval.hook_silence DATA

DATA holds locomo10.json and the folder devmembench. A coding project holds DevMemBench's sessions.
It is asked their questions, everyday prompts on which they have no bearing, and LoCoMo's questions.
A second project holds all of LoCoMo, which is too large to be read whole, and is asked the same.
Every vector is the default model's, and the hook's own function runs in this process.
"""

import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click
from platformdirs import user_cache_path

from eval.hook_times import add_sessions
from harkback import Store
from harkback.evaluation.benchmark import Question
from harkback.evaluation.datasets.devmembench import load_devmembench
from harkback.evaluation.datasets.locomo import load_locomo
from harkback.evaluation.vector_cache import CachedEmbedder
from harkback.memory.store import core_of
from harkback.models.loading import load_embedder
from harkback.models.spec import DEFAULT_EMBEDDER, ModelSpec
from harkback.retrieval.context.prompt_hook import MESSAGE_THRESHOLD, prompt_context

# Written by a model for this measurement.
EVERYDAY = [
    *("yes", "continue", "ok, go ahead", "thanks, that works", "try again", "commit this"),
    *("run the tests", "fix the lint errors", "undo that", "push it", "looks good to me"),
    "No, I meant the other one.",
    "Can you explain what this function does?",
    "Make it shorter and remove the comments.",
    "Why did that not work?",
    "Rename the variable to something clearer.",
    "Please write a commit message for these changes.",
    "Show me the diff before you apply anything.",
    "What is the difference between a process and a thread?",
    "Write a shell one-liner that finds the ten largest files in this folder.",
    "How do I undo my last git rebase?",
    "Convert this table to Markdown.",
    "Write a regular expression that matches a UK postcode.",
    "Explain Rust's borrow checker to me like I know C.",
    "Center this div vertically with flexbox.",
    "Draw the logo as an SVG with two overlapping circles.",
    "My Bluetooth keyboard keeps disconnecting, any ideas?",
    "Translate the README's first paragraph into French.",
    "Implement a binary search over a sorted array of integers.",
    "What does the yield keyword do in a generator?",
]
_EVERY_NTH_OF_LOCOMO = 8

Asked = tuple[str, Question]
"""A question, after the prefix of the sessions that it is about."""


def ask(store: Store, prefix: str, prompt: str, bar: float) -> str:
    until = time.monotonic() + 60
    found = prompt_context(
        core_of(store), prompt, [prefix], "", deadline=until, message_threshold=bar
    )
    if found.model_failure:
        raise found.model_failure
    return found.context


def report(
    store: Store, prefix: str, own: Sequence[Asked], foreign: Sequence[Asked], bar: float
) -> None:
    blocks = [ask(store, prefix, question.query, bar) for _, question in own]
    right = sum(
        any(f"{its_prefix}/{id}\n" in block for id in question.gold["session"])
        for (its_prefix, question), block in zip(own, blocks, strict=True)
    )
    click.echo(f"{prefix}: spoke on its own questions {sum(map(bool, blocks))}/{len(own)}")
    click.echo(f"  quoting a session that holds the answer {right}/{len(own)}")
    for name, prompts in (
        ("everyday prompts", EVERYDAY),
        ("others'", [q.query for _, q in foreign]),
    ):
        spoke = sum(bool(ask(store, prefix, prompt, bar)) for prompt in prompts)
        click.echo(f"  on {name} {spoke}/{len(prompts)}")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--message-bar", "bars", multiple=True, default=[MESSAGE_THRESHOLD], type=float)
def main(data: Path, bars: Sequence[float]) -> None:
    (coding,) = load_devmembench(data / "devmembench").scopes
    chats = load_locomo(data / "locomo10.json")
    of_code = [("DevMemBench", question) for question in coding.questions]
    of_chats = [
        (f"LoCoMo/{number}", question)
        for number, scope in enumerate(chats.scopes)
        for question in scope.questions[::_EVERY_NTH_OF_LOCOMO]
    ]
    cache = user_cache_path("harkback", appauthor=False) / "eval"
    with (
        closing(CachedEmbedder(load_embedder(ModelSpec(DEFAULT_EMBEDDER)), cache)) as embedder,
        tempfile.TemporaryDirectory() as folder,
        Store(folder, embedder=embedder) as store,
    ):
        add_sessions(store, "DevMemBench", coding)
        for number, scope in enumerate(chats.scopes):
            add_sessions(store, f"LoCoMo/{number}", scope)
        for bar in bars:
            click.echo(f"A message needs a relevance of {bar}.")
            report(store, "DevMemBench", of_code, of_chats, bar)
            report(store, "LoCoMo", of_chats, of_code, bar)


if __name__ == "__main__":
    main()
