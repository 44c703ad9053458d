"""One reader for each tool's format. Each gives `Part`s: a conversation and its live turns."""
