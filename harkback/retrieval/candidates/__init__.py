"""The sources of the records that one recall ranks."""
