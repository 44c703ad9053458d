"""Score candidates, fuse the legs, deduplicate and rerank."""
