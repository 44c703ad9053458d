"""Exact vector search, and the approximate indexes that large scopes use."""
