"""Rebuild the English dictionary that tells a misspelling from a word that a scope lacks.

Install Debian's `wamerican` and `wbritish`, and run `python -m eval.english_words /usr/share/dict`.
"""

import gzip
import re
import sys
from pathlib import Path

from harkback.indexes.text.dictionary import WORDS_FILE

# Common in prompts, and missing from SCOWL.
_COMPUTING = """
    admin ansible args async auth autocomplete backend backends backfill backport bool boolean
    bundler changelog chatbot codebase config configs cpus cron cronjob dataframe dataset datasets
    datetime debounce dedupe deps deserialize devops django dockerfile dropdown endpoint enum enums
    eslint filesystem frontend func github gitlab golang gpus gradle graphql hashmap hostname hotfix
    html http https init iterable jira json kotlin kubernetes linter linting localhost lockfile
    logout lookup makefile markdown middleware monorepo mutex mypy mysql namespace navbar nginx
    nullable numpy oauth onboarding openai param params parser postgres prefetch prisma pytest
    readme rebase redis refactor refactoring regex repo repos resize roadmap rollback rollout
    runtime schemas signup sqlite stderr stdin stdout struct subfolder sudo terraform timestamp
    timezone todo toml tooltip tuple typescript untracked upsert urls util utils validator vite
    webhook webpack websocket whitespace workflow yaml
"""


def _words(file: Path) -> set[str]:
    return set(re.findall(r"^[a-z]{4,}$", file.read_text(encoding="utf-8").lower(), re.MULTILINE))


def main(folder: Path) -> None:
    # Without the words that differ, "color" and "colour" match each other as near spellings.
    shared = _words(folder / "american-english") & _words(folder / "british-english")
    shared.update(_COMPUTING.split())
    WORDS_FILE.write_bytes(gzip.compress("\n".join(sorted(shared)).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
