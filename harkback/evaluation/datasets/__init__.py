"""A reader for each format. The scoring rules that they apply are in docs/evaluation.md."""
