"""One reader for each tool's format, listed in `detection`.

A reader yields `Part`s: a conversation with its live turns, which are the turns that no rewind,
edit or regeneration has abandoned.
"""
