"""Model errors whose message may quote the input text, which must stay out of server logs."""

from harkback.errors import ModelError


class QuotingError(ModelError):
    """Pass it to a logger as an argument, not as a string, so that servers can log `unquoted`."""

    def __init__(self, message: str, unquoted: str = "") -> None:
        super().__init__(message)
        self.unquoted = unquoted


def without_quote(error: ModelError) -> str:
    return error.unquoted if isinstance(error, QuotingError) else str(error)
