"""The queries, grouped by table."""
