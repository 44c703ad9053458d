"""A model's own words about a failure may repeat the text that it was given."""

from harkback.errors import ModelError


class QuotingError(ModelError):
    """Log it as an argument, not as a string, so that a server's log can use `unquoted`."""

    def __init__(self, message: str, unquoted: str = "") -> None:
        super().__init__(message)
        self.unquoted = unquoted


def without_quote(error: ModelError) -> str:
    return error.unquoted if isinstance(error, QuotingError) else str(error)
