"""Parse a query for authors, dates and identifiers."""
