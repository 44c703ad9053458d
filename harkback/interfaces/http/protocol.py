"""The constants that the server and `RemoteStore` share."""

REDACT_HEADER = "Harkback-Redact"
MAX_PAGE = 1000
# This keeps a transaction short, since every other writer waits for it.
MAX_BATCH = 10_000
