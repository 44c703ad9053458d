"""The constants that the server and `RemoteStore` share."""

REDACT_HEADER = "Harkback-Redact"
MAX_PAGE = 1000
