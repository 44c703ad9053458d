"""What an import did, and what it could not do."""

from dataclasses import dataclass

from harkback.core.results import Imported, Result


@dataclass(frozen=True, kw_only=True)
class Remark(Result):
    """A message about a file or one of its lines. An archive's member is `archive.zip/member`."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.message}"


@dataclass(frozen=True, kw_only=True)
class ImportReport(Imported):
    rewound: int
    """How many stored records became history because their conversation was rewound or edited."""
    redacted: int
    """How many secrets were taken out of what was added or updated."""
    files: int
    """How many files were read in a known format."""
    sessions: list[str]
    """The names of the sessions that a transcript added to or updated."""
    errors: list[Remark]
    """What should have been imported and was not."""
    skipped: list[Remark]
    """What was skipped by design, such as a picture in an archive or a half-written line."""
