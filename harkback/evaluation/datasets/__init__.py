"""A reader for each format. Their scoring rules are in docs/reference/evaluation.md."""
