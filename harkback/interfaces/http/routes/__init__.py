"""The operations under /v1. Each confines its arguments to the token, then calls the Store."""

from harkback.interfaces.http.routes import (
    agent_records,
    batch,
    delete,
    files,
    hooks,
    importing,
    learning,
    memories,
    messages,
    qa,
    records,
    search,
    sessions,
    tokens,
)

GROUPS = (
    search.search,
    records.store,
    delete.deleting,
    sessions.sessions,
    *(messages.messages, messages.tools),
    *(memories.remembering, memories.memories),
    files.files,
    qa.qa,
    *(agent_records.traces, agent_records.delegations, agent_records.snapshots),
    *(batch.batching, importing.importing, learning.learning, hooks.hooks),
    tokens.tokens,
)
OPERATIONS = {operation.path: operation for group in GROUPS for operation in group.operations}
