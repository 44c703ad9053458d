"""What an import did, and what it could not do."""

from dataclasses import dataclass

from harkback.core.results import Imported, Result


@dataclass(frozen=True, kw_only=True)
class Remark(Result):
    """About a file, or about one line of it. A member of an archive is `archive.zip/member`."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.message}"


@dataclass(frozen=True, kw_only=True)
class ImportReport(Imported):
    rewound: int
    """It was here, and its conversation has since left it behind. It is now history."""
    redacted: int
    """How many secrets were taken out of what was added or updated."""
    files: int
    """How many were read in a known format."""
    sessions: list[str]
    """The names of those that a transcript added to or updated."""
    errors: list[Remark]
    """What should have been imported and was not."""
    skipped: list[Remark]
    """What was passed over by design, such as a picture in an archive or a half-written line."""
