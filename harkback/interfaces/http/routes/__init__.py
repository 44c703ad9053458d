"""The operations under /v1. Each one holds its arguments to the token's binding, then calls."""

from harkback.interfaces.http.routes import (
    agent_records,
    deleting,
    files,
    memories,
    messages,
    qa,
    recalling,
    records,
    sessions,
)

GROUPS = (
    recalling.recalling,
    records.store,
    deleting.deleting,
    sessions.sessions,
    *(messages.messages, messages.tools),
    *(memories.remembering, memories.memories),
    files.files,
    qa.qa,
    *(agent_records.traces, agent_records.delegations, agent_records.snapshots),
)
