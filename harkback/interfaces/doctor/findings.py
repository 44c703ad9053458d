"""The result of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "note", "problem"]
    check: str
    message: str
    remedy: str = ""
    """Empty if the message names the remedy itself, or none is needed."""


def ok(check: str, message: str) -> Finding:
    return Finding("ok", check, message)


def note(check: str, message: str, remedy: str = "") -> Finding:
    return Finding("note", check, message, remedy)


def problem(check: str, message: str, remedy: str = "") -> Finding:
    return Finding("problem", check, message, remedy)


def has_problem(findings: list[Finding]) -> bool:
    return any(finding.status == "problem" for finding in findings)
