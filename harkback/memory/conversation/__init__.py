"""The parts of one session: its messages, tools, files, answers, traces and delegations."""
