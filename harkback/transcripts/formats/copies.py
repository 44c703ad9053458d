"""Recognise a file that an agent keeps beside a better copy of the same chat."""

from pathlib import Path

from harkback.transcripts.document import Document


def is_superseded(path: Path) -> bool:
    if path.match(".system_generated/logs/transcript.jsonl"):  # Antigravity shortens this one.
        return path.with_name("transcript_full.jsonl").is_file()
    # Gemini CLI copies an old chat to a log when it is resumed.
    return path.match("session-*.json") and path.with_suffix(".jsonl").is_file()


def passes_over(document: Document) -> bool:
    """Pass over a file in a folder if its better copy is read too, and return whether it is."""
    path = document.source.path
    document.is_passed_over = bool(path and not document.source.is_named and is_superseded(path))
    return document.is_passed_over
