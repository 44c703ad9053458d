"""BM25, and the on-disk postings that large scopes use."""
