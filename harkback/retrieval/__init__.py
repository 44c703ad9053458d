"""From a query to ranked hits: cues, scoring, fusion and reranking."""
