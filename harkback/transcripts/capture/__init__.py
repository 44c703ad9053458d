"""Import a running chat again and again, each time at the cost of what was appended.

A capture reads an *excerpt*: the log from where its last exchange began. The ordinary reader gets
that as a file. Whenever the result could differ from that of the whole log, the whole is read.
"""
