"""The `file` filter: the exchanges in which a tool call read or changed a file.

Nothing is stored for it. `exchanges.py` asks SQL for the calls that hold the file's name,
`calls.py` and `shell.py` read the paths out of each, and `matching.py` says which are that file.
So it cannot fall out of step with the records, and a new tool is understood in old ones too.
"""
