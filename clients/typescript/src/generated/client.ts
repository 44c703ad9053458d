// Generated from the OpenAPI document by scripts/generate.js. Do not edit.

import type { Call, Listing, Route } from "../calls.js";
import type { components } from "./schemas.js";

/** The type of every request, response and record, by its name in the OpenAPI document. */
export type Schemas = components["schemas"];

export type ErrorCode =
  | "bad_request"
  | "unauthorized"
  | "forbidden"
  | "not_found"
  | "method_not_allowed"
  | "timeout"
  | "conflict"
  | "too_large"
  | "not_json"
  | "unknown_host"
  | "invalid_input"
  | "rate_limited"
  | "server_error"
  | "unavailable";

export interface Client {
  /** The records that best answer a query. It needs the `read` right. */
  recall: Call<Schemas["RecallRequest"], Schemas["Recalled"]>;
  /** A block of quoted records for a prompt. It is empty if none is relevant. It needs the `read` right. */
  context: Call<Schemas["ContextRequest"], Schemas["ContextBlock"]>;
  /** A block of what an agent should know unasked, and the record behind each of its lines. It needs the `read` right. */
  profile: Call<Schemas["ProfileRequest"], Schemas["ProfileBlock"]>;
  /** Why a recall with these arguments does or does not return a record. It needs the `read` right. */
  why: Call<Schemas["WhyRequest"], Schemas["Diagnosis"]>;
  /** The record with this id. It needs the `read` right. */
  get: Call<Schemas["GetRequest"], Schemas["Record"]>;
  /** A page of a record's versions, oldest first. It needs the `read` right. */
  history: Listing<Schemas["HistoryRequest"], Schemas["History"], "versions">;
  /** A page of records, newest first. It needs the `read` right. */
  records: Listing<Schemas["RecordsRequest"], Schemas["RecordPage"], "records">;
  /** How many records come before this one in `records`, under the same filters. It needs the `read` right. */
  offset: Call<Schemas["OffsetRequest"], Schemas["Offset"]>;
  /** A store time for `as_of` that is after every past change and before the next. It needs the `write` right. */
  mark: Call<Schemas["MarkRequest"], Schemas["Mark"]>;
  /** Counts of what the token can see, and the store's embedder. It needs the `read` right. */
  stats: Call<Schemas["StatsRequest"], Schemas["Stats"] | Schemas["PrefixStats"]>;
  /** The space, prefix and rights of this request's token. It needs the `read` right. */
  whoami: Call<Schemas["WhoamiRequest"], Schemas["Access"]>;
  /** The space, or a prefix of it, as the JSON Lines that `harkback import` restores. History and forgotten records are included, and vectors are not. It needs the `read` right. */
  export: Call<Schemas["ExportRequest"], string>;
  /** Hide records from every read until they are restored. It needs the `write` right. */
  forget: Call<Schemas["ForgetRequest"], Schemas["Receipt"]>;
  /** Restore the selected records, or those that one forget hid. It needs the `write` right. */
  restore: Call<Schemas["RestoreRequest"], Schemas["Receipt"]>;
  /** Show what `erase` would remove, forgotten or not. It needs the `erase` right. */
  plan_erase: Call<Schemas["PlanEraseRequest"], Schemas["ErasePlan"]>;
  /** Remove what a plan showed from the store. This cannot be undone. It needs the `erase` right. */
  erase: Call<Schemas["EraseRequest"], Schemas["AuditEntry"]>;
  /** A page of the space's forgets, restores and erasures, newest first. Entries name no session, so a token that is bound to a prefix cannot read them. It needs the `read` right. */
  audit: Listing<Schemas["AuditRequest"], Schemas["AuditPage"], "entries">;
  sessions: {
    /** A page of sessions, the last active first. It needs the `read` right. */
    list: Listing<Schemas["SessionsListRequest"], Schemas["SessionPage"], "sessions">;
    /** A page of the prefixes one segment below this one, by name, with what each holds. It needs the `read` right. */
    tree: Listing<Schemas["SessionsTreeRequest"], Schemas["BranchPage"], "children">;
    /** A page of the names of the sessions that hold an active memory, sorted. It needs the `read` right. */
    with_memories: Listing<Schemas["SessionsWithMemoriesRequest"], Schemas["NamePage"], "names">;
    /** A session's details and counts. It needs the `read` right. */
    get: Call<Schemas["SessionsGetRequest"], Schemas["SessionInfo"]>;
    /** How many sessions, messages and tokens there are. It needs the `read` right. */
    count: Call<Schemas["SessionsCountRequest"], Schemas["Counts"]>;
    /** The sessions that best match a query, each with its best hits. It needs the `read` right. */
    search: Call<Schemas["SessionsSearchRequest"], Schemas["FoundSessions"]>;
    /** A chat's active session, or null if it has none. It needs the `read` right. */
    active: Call<Schemas["SessionsActiveRequest"], Schemas["ActiveSession"]>;
    /** Set a session's details, creating it if need be. It needs the `write` right. */
    set: Call<Schemas["SessionsSetRequest"], Schemas["SessionInfo"]>;
    /** Give a session a new title. It needs the `write` right. */
    rename: Call<Schemas["SessionsRenameRequest"], Schemas["SessionInfo"]>;
    /** Mark a session as updated now. It needs the `write` right. */
    touch: Call<Schemas["SessionsTouchRequest"], Schemas["SessionInfo"]>;
    /** Give a session or a prefix a new name, and take the sessions under it along. It needs the `write` right. */
    move: Call<Schemas["SessionsMoveRequest"], Schemas["SessionInfo"]>;
    /** Make a session the active one of its chat. It needs the `write` right. */
    activate: Call<Schemas["SessionsActivateRequest"], Schemas["SessionInfo"]>;
    /** Forget a session and all that it holds. The sessions under it stay. It needs the `write` right. */
    delete: Call<Schemas["SessionsDeleteRequest"], Schemas["Receipt"]>;
    /** Undo a session's deletion. It needs the `write` right. */
    restore: Call<Schemas["SessionsRestoreRequest"], Schemas["Receipt"]>;
  };
  messages: {
    /** Append a message. It is on disk when the answer comes. It needs the `write` right. */
    add: Call<Schemas["MessagesAddRequest"], Schemas["Record"]>;
    /** Append all of these messages, or none. It needs the `write` right. */
    add_many: Call<Schemas["MessagesAddManyRequest"], Schemas["Messages"]>;
    /** A page of a session's messages, in the order written. It needs the `read` right. */
    list: Listing<Schemas["MessagesListRequest"], Schemas["MessagePage"], "messages">;
    /** The newest messages that fit a budget, in whole tool exchanges, to send to a model. It needs the `read` right. */
    window: Call<Schemas["MessagesWindowRequest"], Schemas["RecordWindow"] | Schemas["ProviderWindow"]>;
    /** Append a transcript's messages, skipping any already imported, forgotten or erased. It needs the `write` right. */
    import: Call<Schemas["MessagesImportRequest"], Schemas["Imported"]>;
  };
  tools: {
    /** A page of a session's tool calls, in the order made. It needs the `read` right. */
    list: Listing<Schemas["ToolsListRequest"], Schemas["ToolCallPage"], "tool_calls">;
    /** A tool call, joined to its result. It needs the `read` right. */
    get: Call<Schemas["ToolsGetRequest"], Schemas["ToolCall"]>;
    /** Fill in a tool call's result, or replace it. It needs the `write` right. */
    finish: Call<Schemas["ToolsFinishRequest"], Schemas["ToolCall"]>;
    /** Change a tool call's status, keeping any output. It needs the `write` right. */
    set_status: Call<Schemas["ToolsSetStatusRequest"], Schemas["ToolCall"]>;
  };
  /** Keep a memory. `outcome` says what happened, and `similar` names near-duplicates. It needs the `write` right. */
  remember: Call<Schemas["RememberRequest"], Schemas["Remembered"]>;
  /** Keep all of these memories, or none. Near-duplicates are not looked for. It needs the `write` right. */
  remember_many: Call<Schemas["RememberManyRequest"], Schemas["RememberedMemories"]>;
  memories: {
    /** A page of memories, newest first. For the forgotten ones, call `/v1/records` with `kind` and `forgotten`. It needs the `read` right. */
    list: Listing<Schemas["MemoriesListRequest"], Schemas["MemoryPage"], "memories">;
    /** A memory, active or not. It needs the `read` right. */
    get: Call<Schemas["MemoriesGetRequest"], Schemas["Record"]>;
    /** The memories whose title is like this one, closest first. It needs the `read` right. */
    find: Call<Schemas["MemoriesFindRequest"], Schemas["Memories"]>;
    /** A memory's near-duplicates in every session in scope, closest first. It needs the `read` right. */
    similar: Call<Schemas["MemoriesSimilarRequest"], Schemas["Memories"]>;
    /** Write a memory's next version. It needs the `write` right. */
    update: Call<Schemas["MemoriesUpdateRequest"], Schemas["Record"]>;
    /** Make a memory expire now. Its past stays visible. It needs the `write` right. */
    deactivate: Call<Schemas["MemoriesDeactivateRequest"], Schemas["Record"]>;
    /** Undo a deactivation, which brings back the earlier expiry. Any other expiry is cleared. It needs the `write` right. */
    activate: Call<Schemas["MemoriesActivateRequest"], Schemas["Record"]>;
    /** Put a memory first in the profile. It needs the `write` right. */
    pin: Call<Schemas["MemoriesPinRequest"], Schemas["Record"]>;
    /** Take a memory's pin away. It needs the `write` right. */
    unpin: Call<Schemas["MemoriesUnpinRequest"], Schemas["Record"]>;
    /** Undo the last change to a memory's text, by writing the earlier version again. It needs the `write` right. */
    revert: Call<Schemas["MemoriesRevertRequest"], Schemas["Record"]>;
    /** Save a passage of a message as a fact, which takes its place in the profile. It needs the `write` right. */
    extract: Call<Schemas["MemoriesExtractRequest"], Schemas["Record"]>;
  };
  files: {
    /** Create or replace a file. It needs the `write` right. */
    write: Call<Schemas["FilesWriteRequest"], Schemas["Written"]>;
    /** Replace one piece of a file's text. It needs the `write` right. */
    edit: Call<Schemas["FilesEditRequest"], Schemas["Written"]>;
    /** A file. Its `text` is exactly what was written. It needs the `read` right. */
    get: Call<Schemas["FilesGetRequest"], Schemas["Record"]>;
    /** A page of the paths, sorted. It needs the `read` right. */
    ls: Listing<Schemas["FilesLsRequest"], Schemas["PathPage"], "paths">;
    /** Recall among a session's files. A hit's `key` is its path. It needs the `read` right. */
    grep: Call<Schemas["FilesGrepRequest"], Schemas["Recalled"]>;
    /** Hide a file, a folder or every file. `/v1/restore` undoes it. It needs the `write` right. */
    forget: Call<Schemas["FilesForgetRequest"], Schemas["Receipt"]>;
  };
  qa: {
    /** Keep a question with its answer. It needs the `write` right. */
    add: Call<Schemas["QaAddRequest"], Schemas["Record"]>;
    /** A question with its answer. It needs the `read` right. */
    get: Call<Schemas["QaGetRequest"], Schemas["Record"]>;
    /** A page of a session's answers, oldest first. It needs the `read` right. */
    list: Listing<Schemas["QaListRequest"], Schemas["AnswerPage"], "answers">;
    /** Write an answer's next version. It needs the `write` right. */
    update: Call<Schemas["QaUpdateRequest"], Schemas["Record"]>;
    /** Replace an answer's score and feedback. It needs the `write` right. */
    rate: Call<Schemas["QaRateRequest"], Schemas["Record"]>;
    /** The last questions and answers, after any graph context, for a prompt. It needs the `read` right. */
    history: Call<Schemas["QaHistoryRequest"], Schemas["QAHistory"]>;
    /** Set the knowledge-graph text that the history starts with. It needs the `write` right. */
    set_graph_context: Call<Schemas["QaSetGraphContextRequest"], Schemas["GraphContext"]>;
  };
  traces: {
    /** Append a step to a session's trace. It needs the `write` right. */
    add: Call<Schemas["TracesAddRequest"], Schemas["Record"]>;
    /** A step of a trace. It needs the `read` right. */
    get: Call<Schemas["TracesGetRequest"], Schemas["Record"]>;
    /** A page of a session's trace, oldest first. It needs the `read` right. */
    list: Listing<Schemas["TracesListRequest"], Schemas["StepPage"], "steps">;
  };
  delegations: {
    /** Start a delegation, and create its child session: `details.name`, under this one. It needs the `write` right. */
    create: Call<Schemas["DelegationsCreateRequest"], Schemas["Record"]>;
    /** Mark a delegation as completed. It needs the `write` right. */
    complete: Call<Schemas["DelegationsCompleteRequest"], Schemas["Record"]>;
    /** Mark a delegation as failed. It needs the `write` right. */
    fail: Call<Schemas["DelegationsFailRequest"], Schemas["Record"]>;
    /** A delegation. It needs the `read` right. */
    get: Call<Schemas["DelegationsGetRequest"], Schemas["Record"]>;
    /** A page of a session's delegations, oldest first. It needs the `read` right. */
    list: Listing<Schemas["DelegationsListRequest"], Schemas["DelegationPage"], "delegations">;
  };
  snapshots: {
    /** Note which messages a session holds. Given messages that it lacks are appended to it. It needs the `write` right. */
    save: Call<Schemas["SnapshotsSaveRequest"], Schemas["Record"]>;
    /** Put a summary in place of all but the last `keep` messages of the window. It needs the `write` right. */
    compact: Call<Schemas["SnapshotsCompactRequest"], Schemas["Record"]>;
    /** A snapshot. Its text is its summary, if it has one. It needs the `read` right. */
    get: Call<Schemas["SnapshotsGetRequest"], Schemas["Record"]>;
    /** A page of a snapshot's messages, as they were then. It needs the `read` right. */
    read: Listing<Schemas["SnapshotsReadRequest"], Schemas["MessagePage"], "messages">;
    /** A page of a session's snapshots, oldest first. It needs the `read` right. */
    list: Listing<Schemas["SnapshotsListRequest"], Schemas["SnapshotPage"], "snapshots">;
  };
  /** Make all the changes in one transaction, provided that every condition holds. It needs the `write` right. */
  batch: Call<Schemas["BatchRequest"], Schemas["Attempt"]>;
  /** Restore an export, all of it or none. It brings audit entries and tombstones too. It needs the `admin` right. */
  import: Call<Schemas["ImportRequest"], Schemas["Imported"]>;
  transcripts: {
    /** Bring sessions up to date with turns that a client has read, honouring rewinds. It needs the `write` right. */
    sync: Call<Schemas["TranscriptsSyncRequest"], Schemas["Synced"]>;
  };
  learn: {
    /** The messages that no model has read. With `reread`, also those that gave no fact. It needs the `write` right. */
    unread: Call<Schemas["LearnUnreadRequest"], Schemas["Unread"]>;
    /** What to show a model of these messages. It needs the `read` right. */
    read: Call<Schemas["LearnReadRequest"], Schemas["Readings"]>;
    /** Mark the messages as read, and keep those of the facts that they bear out. It needs the `write` right. */
    file: Call<Schemas["LearnFileRequest"], Schemas["Filed"]>;
  };
  hooks: {
    /** The profile, recent chats and newest notes, for an agent as it starts. It needs the `read` right. */
    briefing: Call<Schemas["HooksBriefingRequest"], Schemas["Briefing"]>;
    /** What is relevant to a prompt and outside the agent's context window, if anything. It needs the `read` right. */
    prompt: Call<Schemas["HooksPromptRequest"], Schemas["ContextBlock"]>;
  };
  tokens: {
    /** Make a token for the administrator's space. Only this response has its secret. It needs the `admin` right. */
    create: Call<Schemas["TokensCreateRequest"], Schemas["NewToken"]>;
    /** A page of the tokens within the prefix, oldest first, revoked ones included. It needs the `admin` right. */
    list: Listing<Schemas["TokensListRequest"], Schemas["TokenPage"], "tokens">;
    /** Revoke a token. Every server refuses it from now on. Repeating this changes nothing. It needs the `admin` right. */
    revoke: Call<Schemas["TokensRevokeRequest"], Schemas["Token"]>;
  };
}

export const ROUTES: Route[] = [
  {"name":"recall","readOnly":true,"json":true,"filters":["where","metadata"]},
  {"name":"context","readOnly":true,"json":true,"filters":["where","metadata"]},
  {"name":"profile","readOnly":true,"json":true,"filters":["where","metadata"]},
  {"name":"why","readOnly":true,"json":true,"filters":["where","metadata"]},
  {"name":"get","readOnly":true,"json":true},
  {"name":"history","readOnly":true,"json":true,"items":"versions"},
  {"name":"records","readOnly":true,"json":true,"items":"records","filters":["where","metadata"]},
  {"name":"offset","readOnly":true,"json":true,"filters":["where","metadata"]},
  {"name":"mark","readOnly":false,"json":true},
  {"name":"stats","readOnly":true,"json":true},
  {"name":"whoami","readOnly":true,"json":true},
  {"name":"export","readOnly":true,"json":false},
  {"name":"forget","readOnly":false,"json":true,"filters":["where","metadata"]},
  {"name":"restore","readOnly":false,"json":true,"filters":["where","metadata"]},
  {"name":"plan_erase","readOnly":true,"json":true,"filters":["where","metadata"]},
  {"name":"erase","readOnly":false,"json":true},
  {"name":"audit","readOnly":true,"json":true,"items":"entries"},
  {"name":"sessions/list","readOnly":true,"json":true,"items":"sessions"},
  {"name":"sessions/tree","readOnly":true,"json":true,"items":"children"},
  {"name":"sessions/with_memories","readOnly":true,"json":true,"items":"names"},
  {"name":"sessions/get","readOnly":true,"json":true},
  {"name":"sessions/count","readOnly":true,"json":true},
  {"name":"sessions/search","readOnly":true,"json":true,"filters":["where","metadata"]},
  {"name":"sessions/active","readOnly":true,"json":true},
  {"name":"sessions/set","readOnly":false,"json":true},
  {"name":"sessions/rename","readOnly":false,"json":true},
  {"name":"sessions/touch","readOnly":false,"json":true},
  {"name":"sessions/move","readOnly":false,"json":true},
  {"name":"sessions/activate","readOnly":false,"json":true},
  {"name":"sessions/delete","readOnly":false,"json":true},
  {"name":"sessions/restore","readOnly":false,"json":true},
  {"name":"messages/add","readOnly":false,"json":true},
  {"name":"messages/add_many","readOnly":false,"json":true},
  {"name":"messages/list","readOnly":true,"json":true,"items":"messages"},
  {"name":"messages/window","readOnly":true,"json":true},
  {"name":"tools/list","readOnly":true,"json":true,"items":"tool_calls"},
  {"name":"tools/get","readOnly":true,"json":true},
  {"name":"tools/finish","readOnly":false,"json":true},
  {"name":"tools/set_status","readOnly":false,"json":true},
  {"name":"remember","readOnly":false,"json":true},
  {"name":"remember_many","readOnly":false,"json":true},
  {"name":"memories/list","readOnly":true,"json":true,"items":"memories","filters":["where","metadata"]},
  {"name":"memories/get","readOnly":true,"json":true},
  {"name":"memories/find","readOnly":true,"json":true,"filters":["where","metadata"]},
  {"name":"memories/similar","readOnly":true,"json":true},
  {"name":"memories/update","readOnly":false,"json":true},
  {"name":"memories/deactivate","readOnly":false,"json":true},
  {"name":"memories/activate","readOnly":false,"json":true},
  {"name":"memories/pin","readOnly":false,"json":true},
  {"name":"memories/unpin","readOnly":false,"json":true},
  {"name":"memories/revert","readOnly":false,"json":true},
  {"name":"memories/extract","readOnly":false,"json":true},
  {"name":"files/write","readOnly":false,"json":true},
  {"name":"files/edit","readOnly":false,"json":true},
  {"name":"files/get","readOnly":true,"json":true},
  {"name":"files/ls","readOnly":true,"json":true,"items":"paths"},
  {"name":"files/grep","readOnly":true,"json":true},
  {"name":"files/forget","readOnly":false,"json":true},
  {"name":"qa/add","readOnly":false,"json":true},
  {"name":"qa/get","readOnly":true,"json":true},
  {"name":"qa/list","readOnly":true,"json":true,"items":"answers"},
  {"name":"qa/update","readOnly":false,"json":true},
  {"name":"qa/rate","readOnly":false,"json":true},
  {"name":"qa/history","readOnly":true,"json":true},
  {"name":"qa/set_graph_context","readOnly":false,"json":true},
  {"name":"traces/add","readOnly":false,"json":true},
  {"name":"traces/get","readOnly":true,"json":true},
  {"name":"traces/list","readOnly":true,"json":true,"items":"steps"},
  {"name":"delegations/create","readOnly":false,"json":true},
  {"name":"delegations/complete","readOnly":false,"json":true},
  {"name":"delegations/fail","readOnly":false,"json":true},
  {"name":"delegations/get","readOnly":true,"json":true},
  {"name":"delegations/list","readOnly":true,"json":true,"items":"delegations"},
  {"name":"snapshots/save","readOnly":false,"json":true},
  {"name":"snapshots/compact","readOnly":false,"json":true},
  {"name":"snapshots/get","readOnly":true,"json":true},
  {"name":"snapshots/read","readOnly":true,"json":true,"items":"messages"},
  {"name":"snapshots/list","readOnly":true,"json":true,"items":"snapshots"},
  {"name":"batch","readOnly":false,"json":true},
  {"name":"import","readOnly":false,"json":true},
  {"name":"messages/import","readOnly":false,"json":true},
  {"name":"transcripts/sync","readOnly":false,"json":true},
  {"name":"learn/unread","readOnly":false,"json":true},
  {"name":"learn/read","readOnly":true,"json":true},
  {"name":"learn/file","readOnly":false,"json":true},
  {"name":"hooks/briefing","readOnly":true,"json":true},
  {"name":"hooks/prompt","readOnly":true,"json":true},
  {"name":"tokens/create","readOnly":false,"json":true},
  {"name":"tokens/list","readOnly":true,"json":true,"items":"tokens"},
  {"name":"tokens/revoke","readOnly":false,"json":true},
];
