"""Text analysis, the BM25 keyword index and the vector indexes."""
