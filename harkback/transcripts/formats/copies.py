"""Recognise a file that an agent keeps beside a better copy of the same chat."""

from pathlib import Path

from harkback.transcripts.document import Document


def is_superseded(path: Path) -> bool:
    if path.match(".system_generated/logs/transcript.jsonl"):  # Antigravity shortens this one.
        return path.with_name("transcript_full.jsonl").is_file()
    # Gemini CLI copies an old chat to a log when it is resumed.
    return path.match("session-*.json") and path.with_suffix(".jsonl").is_file()


def is_lesser_copy(document: Document) -> bool:
    """Return whether to pass over a file in a folder, whose better copy is read too."""
    path = document.source.path
    return bool(path and not document.source.is_named and is_superseded(path))
