"""Import mem0's memories.

`exports` and `history_db` read its files, `versions` joins what they say of one memory, and
`collected` writes the result where `layout` says. `interfaces.mem0` reads that same layout.
"""
