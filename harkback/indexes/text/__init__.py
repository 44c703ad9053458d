"""From a record's text to chunks, terms and the passages that models read."""
