"""Sessions' details, listing and search."""
