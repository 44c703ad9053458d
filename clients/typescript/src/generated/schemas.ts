// Generated from the OpenAPI document by scripts/generate.js. Do not edit.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /**
         * Access
         * @description What a request may do.
         */
        Access: {
            /** Token Id */
            token_id: string | null;
            /** Space */
            space: string;
            /** Prefix */
            prefix: string | null;
            /** Rights */
            rights: ("read" | "write" | "erase" | "admin" | "metrics")[];
        };
        /** ActiveSession */
        ActiveSession: {
            session: components["schemas"]["SessionInfo"] | null;
        };
        /** AnswerPage */
        AnswerPage: {
            /** Answers */
            answers: components["schemas"]["Record"][];
            /** Offset */
            offset: number;
            /** Total */
            total: number;
            /** Next Offset */
            next_offset: number | null;
        };
        /** Attempt */
        Attempt: {
            /** Written */
            written: boolean;
            /** Found */
            found: components["schemas"]["Record"][][];
            /**
             * Now
             * Format: date-time
             */
            now: string;
        };
        /**
         * AuditEntry
         * @description An audit log entry for a forget, restore or erasure. It holds no record content.
         */
        AuditEntry: {
            /** Id */
            id: string;
            /** Action */
            action: string;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Criteria */
            criteria: string[];
            /** Records */
            records: number;
            /** Versions */
            versions: number;
            /** Sessions */
            sessions: number;
            /** Complete */
            complete: boolean;
            /** Notes */
            notes: string[];
        };
        /** AuditPage */
        AuditPage: {
            /** Entries */
            entries: components["schemas"]["AuditEntry"][];
            /** Next Offset */
            next_offset: number | null;
        };
        /** AuditRequest */
        AuditRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
        };
        /** BatchRequest */
        BatchRequest: {
            /** Conditions */
            conditions: components["schemas"]["Condition"][];
            /** Changes */
            changes: components["schemas"]["Change"][];
        };
        /**
         * Branch
         * @description A prefix in the session tree. Its counts cover all that is under it.
         */
        Branch: {
            /** Name */
            name: string;
            /** Is Session */
            is_session: boolean;
            /** Title */
            title: string | null;
            /** Opening */
            opening: string | null;
            /** Updated At */
            updated_at: string | null;
            /** Last Active At */
            last_active_at: string | null;
            /** Children */
            children: number;
            /** Sessions */
            sessions: number;
            /** Messages */
            messages: number;
            /** Memories */
            memories: number;
            /** Records */
            records: number;
        };
        /** BranchPage */
        BranchPage: {
            /** Children */
            children: components["schemas"]["Branch"][];
            /** Total */
            total: number;
            /** Next Offset */
            next_offset: number | null;
        };
        /** Briefing */
        Briefing: {
            /** Text */
            text: string;
        };
        /**
         * Change
         * @description Give `record` to add one, `id` too to replace a memory, or `id` and `update`.
         */
        Change: {
            /**
             * Id
             * @description That of a record which a condition finds.
             */
            id?: string | null;
            record?: components["schemas"]["Draft"] | null;
            /**
             * Update
             * @description A file's `text`, `at` or `path`, or a memory's `expires_at`.
             */
            update?: {
                [key: string]: unknown;
            } | null;
        };
        /**
         * Condition
         * @description A lookup among a session's records, and what it must find. Expired ones are found too.
         */
        Condition: {
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Kind
             * @enum {string}
             */
            kind: "message" | "memory" | "file";
            /**
             * By
             * @description With `folder`, the file at a path or those under it.
             * @enum {string}
             */
            by: "id" | "key" | "folder";
            /** Value */
            value: string;
            /**
             * Finds
             * @description The `stored_at` of each record, by its id.
             */
            finds: {
                [key: string]: string;
            };
        };
        /** ContextBlock */
        ContextBlock: {
            /** Text */
            text: string;
            /** Ids */
            ids: string[];
            /** Relevance */
            relevance: number;
            /** Notes */
            notes: string[];
        };
        /** ContextRequest */
        ContextRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /** Query */
            query: string;
            /**
             * Mode
             * @description By default, `"hybrid"`.
             * @enum {string}
             */
            mode?: "hybrid" | "keyword" | "vector";
            /**
             * Now
             * @description What phrases such as "last week" are relative to.
             */
            now?: string | null;
            ranking?: components["schemas"]["RankingSwitches"] | null;
            /**
             * Recent
             * @description The last few messages, oldest first. They are used if the query cannot stand alone.
             */
            recent?: components["schemas"]["NewMessage"][] | null;
            /**
             * Max Tokens
             * @description By default, `1000`.
             */
            max_tokens?: number;
            /**
             * Min Relevance
             * @description Higher gives an empty block more often. At 0 every hit counts as relevant. By default, `1.0`.
             */
            min_relevance?: number;
            /**
             * Profile
             * @description True starts the block with the profile. Unless false, a query that asks for it gets it.
             */
            profile?: boolean | null;
            /**
             * Rerank
             * @description By default, `false`.
             */
            rerank?: boolean;
        };
        /** ConversationName */
        ConversationName: {
            /** Source */
            source: string;
            /** Id */
            id: string;
            /**
             * Prefix
             * @description The prefix of its project.
             */
            prefix?: string | null;
            /**
             * Name
             * @description The last segment of its session's name, if another conversation delegated to it.
             */
            name?: string | null;
        };
        /**
         * ConversationState
         * @description From the last response for this conversation, unchanged.
         */
        ConversationState: {
            /** Begun Id */
            begun_id: string | null;
            /** Session */
            session: string;
            /** Is Outdated */
            is_outdated: boolean;
            /** Has Deleted Turns */
            has_deleted_turns: boolean;
            /** Last Position */
            last_position: number;
            /** Last Time */
            last_time: number | null;
        };
        /**
         * Counts
         * @description The number of sessions, messages and tokens in a scope.
         */
        Counts: {
            /** Sessions */
            sessions: number;
            /** Messages */
            messages: number;
            /** Tokens */
            tokens: number;
        };
        /** DelegationPage */
        DelegationPage: {
            /** Delegations */
            delegations: components["schemas"]["Record"][];
            /** Next Offset */
            next_offset: number | null;
        };
        /** DelegationsCompleteRequest */
        DelegationsCompleteRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
            /** Summary */
            summary?: string | null;
        };
        /** DelegationsCreateRequest */
        DelegationsCreateRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * At
             * @description When it happened. By default, now.
             */
            at?: string | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Task */
            task: string;
            /** From Tier */
            from_tier?: string | null;
            /** To Tier */
            to_tier?: string | null;
            /** Max Turns */
            max_turns?: number | null;
            /**
             * Name
             * @description The last segment of the child session's name. By default, a random one.
             */
            name?: string | null;
        };
        /** DelegationsFailRequest */
        DelegationsFailRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
            /** Summary */
            summary?: string | null;
        };
        /** DelegationsGetRequest */
        DelegationsGetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
        };
        /** DelegationsListRequest */
        DelegationsListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Status */
            status?: ("running" | "completed" | "failed") | null;
        };
        /**
         * Diagnosis
         * @description Why a recall did or did not return a record.
         */
        Diagnosis: {
            /**
             * Stage
             * @enum {string}
             */
            stage: "returned" | "unknown" | "scope" | "forgotten" | "not_current" | "expired" | "filter" | "vector_pending" | "no_match" | "low_confidence" | "outranked";
            /** Reason */
            reason: string;
            /** Rank */
            rank: number | null;
            explanation: components["schemas"]["Explanation"] | null;
            /**
             * Outranked By
             * @default []
             */
            outranked_by: components["schemas"]["Hit"][];
        };
        /** Draft */
        Draft: {
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Kind
             * @enum {string}
             */
            kind: "message" | "memory" | "file";
            /**
             * Fields
             * @description A message's are those of `messages/add`, and `attachments`. A memory's are those of
             *     `remember`, where `type` is needed. A file's are `path` and `text`.
             */
            fields: {
                [key: string]: unknown;
            };
        };
        /**
         * ErasePlan
         * @description What `Store.erase(token)` will remove. The token is valid while the same records match.
         */
        ErasePlan: {
            /** Records */
            records: number;
            /** Versions */
            versions: number;
            /** Kinds */
            kinds: {
                [key: string]: number;
            };
            /** Ids */
            ids: string[];
            /** Sessions */
            sessions: string[];
            /** Whole Sessions */
            whole_sessions: string[];
            /** Token */
            token: string;
        };
        /** EraseRequest */
        EraseRequest: {
            /**
             * Token
             * @description From `plan_erase`.
             */
            token: string;
            /**
             * Defer
             * @description Delete now, and let the server rewrite the files later, once for many erasures. By default, `false`.
             */
            defer?: boolean;
        };
        /** Error */
        Error: {
            /** Code */
            code: string;
            /** Message */
            message: string;
            /** Cause */
            cause: ("route" | "model") | null;
        };
        /**
         * Explanation
         * @description The parts that make up a hit's score.
         */
        Explanation: {
            /** Legs */
            legs: {
                [key: string]: components["schemas"]["LegScore"];
            };
            /** Fused */
            fused: number;
            /** Adjustments */
            adjustments: {
                [key: string]: number;
            };
            /** Reasons */
            reasons: string[];
        };
        /** ExportRequest */
        ExportRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
        };
        /** Failure */
        Failure: {
            error: components["schemas"]["Error"];
        };
        /** Filed */
        Filed: {
            /** Facts */
            facts: components["schemas"]["Remembered"][];
            /** Refused */
            refused: components["schemas"]["Refusal"][];
        };
        /** FilesEditRequest */
        FilesEditRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Path */
            path: string;
            /**
             * Old
             * @description It must occur exactly once.
             */
            old: string;
            /** New */
            new: string;
        };
        /** FilesForgetRequest */
        FilesForgetRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Path
             * @description A file or a folder. By default, every file of the session.
             */
            path?: string | null;
        };
        /** FilesGetRequest */
        FilesGetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Path */
            path: string;
        };
        /** FilesGrepRequest */
        FilesGrepRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Query */
            query: string;
            /**
             * K
             * @description By default, `10`.
             */
            k?: number;
            /**
             * Mode
             * @description By default, `"hybrid"`.
             * @enum {string}
             */
            mode?: "hybrid" | "keyword" | "vector";
            /**
             * Rerank
             * @description By default, `false`.
             */
            rerank?: boolean;
        };
        /** FilesLsRequest */
        FilesLsRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Folder */
            folder?: string | null;
        };
        /** FilesWriteRequest */
        FilesWriteRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * At
             * @description When it happened. By default, now.
             */
            at?: string | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Path */
            path: string;
            /** Text */
            text: string;
        };
        /** ForgetRequest */
        ForgetRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /** Id */
            id?: string | string[] | null;
            /** Prefix */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Before */
            before?: string | null;
            /**
             * Older Than
             * @description Such as `90s`, `30m`, `12h`, `30d` or `8w`.
             */
            older_than?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description A filter on metadata, as for `recall`. One that passes a record with none only narrows.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /** Author */
            author?: string | string[] | null;
            /**
             * Expired
             * @description Expired records and deactivated memories, except those derived from a stored message. By default, `false`.
             */
            expired?: boolean;
            /**
             * Everything
             * @description All that the token can see. By default, `false`.
             */
            everything?: boolean;
        };
        /** FoundSessions */
        FoundSessions: {
            /** Sessions */
            sessions: components["schemas"]["SessionHit"][];
            /** Notes */
            notes: string[];
        };
        /** GetRequest */
        GetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
        };
        /** GraphContext */
        GraphContext: {
            /** Graph Context */
            graph_context: string | null;
        };
        /**
         * HighlightedHit
         * @description Each match is a start and a stop in `text` or in `snippet`, in Unicode code points.
         */
        HighlightedHit: {
            /** Id */
            id: string;
            /** Kind */
            kind: string;
            /** Session */
            session: string;
            /** Text */
            text: string;
            /** Role */
            role: string | null;
            /** Author */
            author: string | null;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Type */
            type: string | null;
            /** Tags */
            tags: string[];
            /** Metadata */
            metadata: {
                [key: string]: unknown;
            };
            /** Title */
            title: string | null;
            /** Key */
            key: string | null;
            /** Tokens */
            tokens: number | null;
            /** Expires At */
            expires_at: string | null;
            /**
             * Stored At
             * Format: date-time
             */
            stored_at: string;
            /** Details */
            details: {
                [key: string]: unknown;
            };
            /** Score */
            score: number;
            /**
             * Confidence
             * @default 0
             */
            confidence: number;
            /** Snippet */
            snippet: string;
            /**
             * Outdated
             * @default false
             */
            outdated: boolean;
            explanation: components["schemas"]["Explanation"] | null;
            /** Matches */
            matches: [
                number,
                number
            ][];
            /** Snippet Matches */
            snippet_matches: [
                number,
                number
            ][];
        };
        /** History */
        History: {
            /** Versions */
            versions: components["schemas"]["Version"][];
            /** Offset */
            offset: number;
            /** Total */
            total: number;
            /** Next Offset */
            next_offset: number | null;
        };
        /**
         * HistoryRequest
         * @description With `as_of`, only the versions written by then.
         */
        HistoryRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
            /**
             * Last
             * @description Only this many from the end, in place of `limit` and `offset`.
             */
            last?: number | null;
        };
        /**
         * Hit
         * @description A recalled record.
         */
        Hit: {
            /** Id */
            id: string;
            /** Kind */
            kind: string;
            /** Session */
            session: string;
            /** Text */
            text: string;
            /** Role */
            role: string | null;
            /** Author */
            author: string | null;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Type */
            type: string | null;
            /** Tags */
            tags: string[];
            /** Metadata */
            metadata: {
                [key: string]: unknown;
            };
            /** Title */
            title: string | null;
            /** Key */
            key: string | null;
            /** Tokens */
            tokens: number | null;
            /** Expires At */
            expires_at: string | null;
            /**
             * Stored At
             * Format: date-time
             */
            stored_at: string;
            /** Details */
            details: {
                [key: string]: unknown;
            };
            /** Score */
            score: number;
            /**
             * Confidence
             * @default 0
             */
            confidence: number;
            /** Snippet */
            snippet: string;
            /**
             * Outdated
             * @default false
             */
            outdated: boolean;
            explanation: components["schemas"]["Explanation"] | null;
        };
        /** HooksBriefingRequest */
        HooksBriefingRequest: {
            /**
             * Prefixes
             * @description The project's prefix first.
             */
            prefixes: string[];
            /**
             * Chat Id
             * @description Any running conversation, whose own messages the agent has already. By default, `""`.
             */
            chat_id?: string;
        };
        /** HooksPromptRequest */
        HooksPromptRequest: {
            /**
             * Prefixes
             * @description The project's prefix first.
             */
            prefixes: string[];
            /**
             * Chat Id
             * @description Any running conversation, whose own messages the agent has already. By default, `""`.
             */
            chat_id?: string;
            /** Prompt */
            prompt: string;
            /**
             * Recent
             * @description The last few messages, oldest first.
             */
            recent?: components["schemas"]["NewMessage"][] | null;
        };
        /** ImportRequest */
        ImportRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Jsonl
             * @description The text of an export.
             */
            jsonl: string;
            /**
             * Prefix
             * @description It goes in front of each session's name.
             */
            prefix?: string | null;
        };
        /**
         * Imported
         * @description What became of each record that an import was given.
         */
        Imported: {
            /** Added */
            added: number;
            /** Updated */
            updated: number;
            /** Present */
            present: number;
            /** Forgotten */
            forgotten: number;
            /** Erased */
            erased: number;
        };
        /** ImportedMessage */
        ImportedMessage: {
            /**
             * Text
             * @description Only a tool call or its result may have none.
             */
            text?: string | null;
            /**
             * Role
             * @description By default, `"user"`.
             * @enum {string}
             */
            role?: "user" | "assistant" | "system" | "tool" | "developer" | "function";
            /** Author */
            author?: string | null;
            /** At */
            at?: string | null;
            /** Expires At */
            expires_at?: string | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Key
             * @description A second write with the same key adds nothing, which makes a retry safe.
             */
            key?: string | null;
            /** Tokens */
            tokens?: number | null;
            /**
             * Tool Calls
             * @description Each has an `id`, a `name` and `arguments`, or is as OpenAI or Anthropic give it.
             */
            tool_calls?: {
                [key: string]: unknown;
            }[] | null;
            /** Tool Call Id */
            tool_call_id?: string | null;
            /** Status */
            status?: string | null;
            /** Duration Ms */
            duration_ms?: number | null;
            /**
             * Content
             * @description Text, or a list of parts. An image leaves `[image]` in the text. Thinking is not stored.
             */
            content?: string | unknown[] | null;
            /**
             * Name
             * @description It becomes the `author`.
             */
            name?: string | null;
            /**
             * Source Id
             * @description The message's id in its transcript. It takes the place of `key`.
             */
            source_id: string;
        } & {
            [key: string]: unknown;
        };
        /** LearnFileRequest */
        LearnFileRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /**
             * Prefix
             * @description A `/`-separated name.
             * @example alice/trip
             */
            prefix: string;
            /**
             * Reread
             * @description By default, `false`.
             */
            reread?: boolean;
            /** References */
            references: string[];
            /** Proposals */
            proposals: components["schemas"]["ProposedFact"][];
        };
        /** LearnReadRequest */
        LearnReadRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /**
             * Prefix
             * @description A `/`-separated name.
             * @example alice/trip
             */
            prefix: string;
            /**
             * Reread
             * @description By default, `false`.
             */
            reread?: boolean;
            /**
             * References
             * @description From `learn/unread`.
             */
            references: string[];
        };
        /** LearnUnreadRequest */
        LearnUnreadRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /**
             * Prefix
             * @description A `/`-separated name.
             * @example alice/trip
             */
            prefix: string;
            /**
             * Reread
             * @description By default, `false`.
             */
            reread?: boolean;
        };
        /**
         * LegScore
         * @description A record's scores in the keyword or the vector leg.
         */
        LegScore: {
            /** Rank */
            rank: number | null;
            /** Raw */
            raw: number | null;
            /** Match */
            match: number;
            /** Boosts */
            boosts: {
                [key: string]: number;
            };
        };
        /** Mark */
        Mark: {
            /**
             * As Of
             * Format: date-time
             */
            as_of: string;
        };
        /** MarkRequest */
        MarkRequest: Record<string, never>;
        /** Memories */
        Memories: {
            /** Memories */
            memories: components["schemas"]["Record"][];
        };
        /** MemoriesActivateRequest */
        MemoriesActivateRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
        };
        /** MemoriesDeactivateRequest */
        MemoriesDeactivateRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
        };
        /**
         * MemoriesExtractRequest
         * @description `id` is that of a message.
         */
        MemoriesExtractRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
            /**
             * Quote
             * @description A passage of the message, exactly as written.
             */
            quote: string;
        };
        /** MemoriesFindRequest */
        MemoriesFindRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /**
             * Status
             * @description By default, `"active"`.
             * @enum {string}
             */
            status?: "active" | "inactive" | "all";
            /** Title */
            title: string;
            /**
             * Limit
             * @description By default, `10`.
             */
            limit?: number;
        };
        /** MemoriesGetRequest */
        MemoriesGetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
        };
        /** MemoriesListRequest */
        MemoriesListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /**
             * Status
             * @description By default, `"active"`.
             * @enum {string}
             */
            status?: "active" | "inactive" | "all";
            /** Key */
            key?: string | null;
        };
        /** MemoriesPinRequest */
        MemoriesPinRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
        };
        /** MemoriesRevertRequest */
        MemoriesRevertRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
            /**
             * If Stored At
             * @description The `stored_at` of the version that you read. If there is a newer one, the answer is 409.
             */
            if_stored_at?: string | null;
        };
        /** MemoriesSimilarRequest */
        MemoriesSimilarRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
        };
        /** MemoriesUnpinRequest */
        MemoriesUnpinRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
        };
        /**
         * MemoriesUpdateRequest
         * @description A field that is left out is kept, and null clears one.
         */
        MemoriesUpdateRequest: {
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Id */
            id: string;
            /**
             * If Stored At
             * @description The `stored_at` of the version that you read. If there is a newer one, the answer is 409.
             */
            if_stored_at?: string | null;
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * At
             * @description When it happened. By default, now.
             */
            at?: string | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Title */
            title?: string | null;
            /** Author */
            author?: string | null;
            /** Expires At */
            expires_at?: string | null;
            /** Text */
            text?: string | null;
            /** Type */
            type?: string | null;
        };
        /** MemoryPage */
        MemoryPage: {
            /** Memories */
            memories: components["schemas"]["Record"][];
            /** Next Offset */
            next_offset: number | null;
        };
        /** MessagePage */
        MessagePage: {
            /** Messages */
            messages: components["schemas"]["Record"][];
            /** Offset */
            offset: number;
            /** Total */
            total: number;
            /** Next Offset */
            next_offset: number | null;
        };
        /** Messages */
        Messages: {
            /** Messages */
            messages: components["schemas"]["Record"][];
        };
        /** MessagesAddManyRequest */
        MessagesAddManyRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Messages */
            messages: components["schemas"]["NewMessage"][];
        };
        /** MessagesAddRequest */
        MessagesAddRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Text
             * @description Only a tool call or its result may have none.
             */
            text?: string | null;
            /**
             * Role
             * @description By default, `"user"`.
             * @enum {string}
             */
            role?: "user" | "assistant" | "system" | "tool";
            /** Author */
            author?: string | null;
            /** At */
            at?: string | null;
            /** Expires At */
            expires_at?: string | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Key
             * @description A second write with the same key adds nothing, which makes a retry safe.
             */
            key?: string | null;
            /** Tokens */
            tokens?: number | null;
            /**
             * Tool Calls
             * @description Each has an `id`, a `name` and `arguments`, or is as OpenAI or Anthropic give it.
             */
            tool_calls?: {
                [key: string]: unknown;
            }[] | null;
            /** Tool Call Id */
            tool_call_id?: string | null;
            /** Status */
            status?: string | null;
            /** Duration Ms */
            duration_ms?: number | null;
        };
        /** MessagesImportRequest */
        MessagesImportRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Messages */
            messages: components["schemas"]["ImportedMessage"][];
        };
        /**
         * MessagesListRequest
         * @description Oldest first. Give at most one of `offset`, `last` and `around`.
         */
        MessagesListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Last
             * @description Only this many from the end, in place of `limit`.
             */
            last?: number | null;
            /**
             * Around
             * @description The id of a record to have in the middle of the page.
             */
            around?: string | null;
        };
        /** MessagesWindowRequest */
        MessagesWindowRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Last */
            last?: number | null;
            /** Max Tokens */
            max_tokens?: number | null;
            /**
             * Format
             * @description The form of `messages`: Harkback's own, or ready for that provider's API. By default, `"records"`.
             * @enum {string}
             */
            format?: "records" | "openai" | "anthropic";
        };
        /** NamePage */
        NamePage: {
            /** Names */
            names: string[];
            /** Next Offset */
            next_offset: number | null;
        };
        /** NewMemory */
        NewMemory: {
            /**
             * At
             * @description When it happened. By default, now.
             */
            at?: string | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Title */
            title?: string | null;
            /** Author */
            author?: string | null;
            /** Expires At */
            expires_at?: string | null;
            /** Text */
            text: string;
            /**
             * Type
             * @description `fact`, `preference`, `note`, `task` or a name of your own. By default, `"note"`.
             */
            type?: string;
            /**
             * Session
             * @description By default the token's prefix, or else `default`.
             */
            session?: string | null;
            /**
             * Key
             * @description It supersedes the session's memory with the same key.
             */
            key?: string | null;
            /**
             * Pinned
             * @description Whether it comes first in the profile. By default, an existing pin stays.
             */
            pinned?: boolean | null;
            /**
             * If Newer
             * @description If it is dated before the memory that has its `key`, it goes into that one's history. By default, `false`.
             */
            if_newer?: boolean;
        };
        /**
         * NewMessage
         * @description Give `text`, or else `content` and the other fields of an OpenAI or Anthropic message.
         */
        NewMessage: {
            /**
             * Text
             * @description Only a tool call or its result may have none.
             */
            text?: string | null;
            /**
             * Role
             * @description By default, `"user"`.
             * @enum {string}
             */
            role?: "user" | "assistant" | "system" | "tool" | "developer" | "function";
            /** Author */
            author?: string | null;
            /** At */
            at?: string | null;
            /** Expires At */
            expires_at?: string | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Key
             * @description A second write with the same key adds nothing, which makes a retry safe.
             */
            key?: string | null;
            /** Tokens */
            tokens?: number | null;
            /**
             * Tool Calls
             * @description Each has an `id`, a `name` and `arguments`, or is as OpenAI or Anthropic give it.
             */
            tool_calls?: {
                [key: string]: unknown;
            }[] | null;
            /** Tool Call Id */
            tool_call_id?: string | null;
            /** Status */
            status?: string | null;
            /** Duration Ms */
            duration_ms?: number | null;
            /**
             * Content
             * @description Text, or a list of parts. An image leaves `[image]` in the text. Thinking is not stored.
             */
            content?: string | unknown[] | null;
            /**
             * Name
             * @description It becomes the `author`.
             */
            name?: string | null;
        } & {
            [key: string]: unknown;
        };
        /**
         * NewToken
         * @description A token that has just been made, with its secret.
         */
        NewToken: {
            /** Id */
            id: string;
            /** Name */
            name: string | null;
            /** Space */
            space: string;
            /** Prefix */
            prefix: string | null;
            /**
             * Rights
             * @enum {string}
             */
            rights: "read" | "write" | "erase" | "admin" | "metrics";
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /** Revoked At */
            revoked_at: string | null;
            /** Token */
            token: string;
        };
        /** Offset */
        Offset: {
            /** Offset */
            offset: number;
        };
        /** OffsetRequest */
        OffsetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /** Id */
            id: string;
            /**
             * Expired
             * @description Count expired records too, as `memories/list` does with the status `all`. By default, `false`.
             */
            expired?: boolean;
        };
        /** PathPage */
        PathPage: {
            /** Paths */
            paths: string[];
            /** Next Offset */
            next_offset: number | null;
        };
        /** PlanEraseRequest */
        PlanEraseRequest: {
            /** Id */
            id?: string | string[] | null;
            /** Prefix */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Before */
            before?: string | null;
            /**
             * Older Than
             * @description Such as `90s`, `30m`, `12h`, `30d` or `8w`.
             */
            older_than?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description A filter on metadata, as for `recall`. One that passes a record with none only narrows.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /** Author */
            author?: string | string[] | null;
            /**
             * Expired
             * @description Expired records and deactivated memories, except those derived from a stored message. By default, `false`.
             */
            expired?: boolean;
            /**
             * Everything
             * @description All that the token can see. By default, `false`.
             */
            everything?: boolean;
            /**
             * Old Versions
             * @description Only the versions that later ones replaced. By default, `false`.
             */
            old_versions?: boolean;
        };
        /**
         * PrefixStats
         * @description Counts under a token's prefix. Those that only the whole space has are left out.
         */
        PrefixStats: {
            /** Space */
            space: string;
            /** Prefix */
            prefix: string;
            /** Sessions */
            sessions: number;
            /** Messages */
            messages: number;
            /** Tokens */
            tokens: number;
            /** Memories */
            memories: number;
            /** Files */
            files: number;
            /** Records */
            records: number;
            /** Pending Vectors */
            pending_vectors: number;
            /** Embedder */
            embedder: string;
            /** Revision */
            revision: string | null;
            /** Dimensions */
            dimensions: number | null;
            /** Format */
            format: number;
        };
        /** ProfileBlock */
        ProfileBlock: {
            /** Text */
            text: string;
            /** Ids */
            ids: string[];
            /** Relevance */
            relevance: number;
            /** Notes */
            notes: string[];
            /** Lines */
            lines: components["schemas"]["ProfileLine"][];
        };
        /**
         * ProfileLine
         * @description A memory, or a sentence of a message.
         */
        ProfileLine: {
            /** Id */
            id: string;
            /** Kind */
            kind: string;
            /** Session */
            session: string;
            /** Text */
            text: string;
            /** Title */
            title: string | null;
            /** Author */
            author: string | null;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Pinned */
            pinned: boolean;
            /** Sources */
            sources: string[];
        };
        /**
         * ProfileRequest
         * @description In a group chat, `author` says whose profile it is.
         */
        ProfileRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /**
             * Max Tokens
             * @description By default, `500`.
             */
            max_tokens?: number;
        };
        /**
         * ProposedFact
         * @description A fact as a model gave it. `message` counts in `references`, from 1.
         */
        ProposedFact: {
            /** Message */
            message: number;
            /** Quote */
            quote: string;
            /** Text */
            text: string;
            /** Type */
            type: string;
            /** Subject */
            subject: string;
            /** Attribute */
            attribute: string;
            /** Value */
            value: string;
            /** When */
            when: string;
        };
        /**
         * ProviderWindow
         * @description `system` is for Anthropic, whose `messages` leave it out.
         */
        ProviderWindow: {
            /** Messages */
            messages: {
                [key: string]: unknown;
            }[];
            /** System */
            system: string | null;
            /** Tokens */
            tokens: number;
        };
        /**
         * QAHistory
         * @description Earlier questions and answers, after any graph context, as messages and as text.
         */
        QAHistory: {
            /** Graph Context */
            graph_context: string | null;
            /** Messages */
            messages: {
                [key: string]: string;
            }[];
            /** Text */
            text: string;
        };
        /** QaAddRequest */
        QaAddRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * At
             * @description When it happened. By default, now.
             */
            at?: string | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Context */
            context?: string | null;
            /** Feedback */
            feedback?: string | null;
            /** Score */
            score?: number | null;
            /** Node Ids */
            node_ids?: string[] | null;
            /** Edge Ids */
            edge_ids?: string[] | null;
            /** Flags */
            flags?: {
                [key: string]: boolean;
            } | null;
            /** Question */
            question: string;
            /** Answer */
            answer: string;
        };
        /** QaGetRequest */
        QaGetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
        };
        /** QaHistoryRequest */
        QaHistoryRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Last
             * @description By default, `10`.
             */
            last?: number | null;
            /**
             * With Context
             * @description By default, `false`.
             */
            with_context?: boolean;
        };
        /**
         * QaListRequest
         * @description Oldest first. Give at most one of `offset`, `last` and `around`.
         */
        QaListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Last
             * @description Only this many from the end, in place of `limit`.
             */
            last?: number | null;
            /**
             * Around
             * @description The id of a record to have in the middle of the page.
             */
            around?: string | null;
        };
        /** QaRateRequest */
        QaRateRequest: {
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
            /**
             * Score
             * @description From 1 to 5. At 1 or 2 the answer ranks lower in recall.
             */
            score: number | null;
            /** Feedback */
            feedback?: string | null;
        };
        /** QaSetGraphContextRequest */
        QaSetGraphContextRequest: {
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Text
             * @description Null clears it.
             */
            text: string | null;
        };
        /**
         * QaUpdateRequest
         * @description A field that is left out is kept, and null clears one.
         */
        QaUpdateRequest: {
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
            /** Context */
            context?: string | null;
            /** Feedback */
            feedback?: string | null;
            /** Score */
            score?: number | null;
            /** Node Ids */
            node_ids?: string[] | null;
            /** Edge Ids */
            edge_ids?: string[] | null;
            /** Flags */
            flags?: {
                [key: string]: boolean;
            } | null;
            /** Question */
            question?: string | null;
            /** Answer */
            answer?: string | null;
        };
        /** RankingSwitches */
        RankingSwitches: {
            /**
             * Neighbours
             * @description By default, `true`.
             */
            neighbours?: boolean;
            /**
             * Sessions
             * @description By default, `true`.
             */
            sessions?: boolean;
            /**
             * Roles
             * @description By default, `true`.
             */
            roles?: boolean;
            /**
             * Authors
             * @description By default, `true`.
             */
            authors?: boolean;
            /**
             * Dates
             * @description By default, `true`.
             */
            dates?: boolean;
            /**
             * Exact
             * @description By default, `true`.
             */
            exact?: boolean;
            /**
             * Repeats
             * @description By default, `true`.
             */
            repeats?: boolean;
            /** Spelling */
            spelling?: boolean | null;
            /** Fitted */
            fitted?: boolean | null;
            /**
             * Fusion
             * @description By default, `"rrf"`.
             * @enum {string}
             */
            fusion?: "rrf" | "weighted";
        };
        /** Readings */
        Readings: {
            /** Entries */
            entries: {
                [key: string]: {
                    [key: string]: string;
                };
            };
            /** Known */
            known: {
                [key: string]: string;
            }[];
        };
        /** RecallRequest */
        RecallRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /** Query */
            query: string;
            /**
             * Mode
             * @description By default, `"hybrid"`.
             * @enum {string}
             */
            mode?: "hybrid" | "keyword" | "vector";
            /**
             * Now
             * @description What phrases such as "last week" are relative to.
             */
            now?: string | null;
            ranking?: components["schemas"]["RankingSwitches"] | null;
            /**
             * Recent
             * @description The last few messages, oldest first. They are used if the query cannot stand alone.
             */
            recent?: components["schemas"]["NewMessage"][] | null;
            /**
             * Min Confidence
             * @description Leave out the hits whose `confidence` is lower. By default, `0.0`.
             */
            min_confidence?: number;
            /**
             * K
             * @description By default, `10`.
             */
            k?: number;
            /**
             * Rerank
             * @description By default, `false`.
             */
            rerank?: boolean;
            /**
             * Explain
             * @description By default, `false`.
             */
            explain?: boolean;
            /**
             * Highlight
             * @description Give each hit `matches` and `snippet_matches`. By default, `false`.
             */
            highlight?: boolean;
        };
        /**
         * Recalled
         * @description Hits, best first, and notes on why the answer may be partial.
         */
        Recalled: {
            /** Hits */
            hits: (components["schemas"]["Hit"] | components["schemas"]["HighlightedHit"])[];
            /** Notes */
            notes: string[];
        };
        /**
         * Receipt
         * @description What a forget or restore changed, or in a dry run would change.
         */
        Receipt: {
            /** Records */
            records: number;
            /** Versions */
            versions: number;
            /** Kinds */
            kinds: {
                [key: string]: number;
            };
            /** Ids */
            ids: string[];
            /** Sessions */
            sessions: string[];
            /** Whole Sessions */
            whole_sessions: string[];
            /** Id */
            id: string | null;
            /** Action */
            action: string;
            /** Dry Run */
            dry_run: boolean;
            /** Notes */
            notes: string[];
        };
        /**
         * Record
         * @description One version of anything that a store keeps. Some kinds have a subclass.
         */
        Record: {
            /** Id */
            id: string;
            /** Kind */
            kind: string;
            /** Session */
            session: string;
            /** Text */
            text: string;
            /** Role */
            role: string | null;
            /** Author */
            author: string | null;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Type */
            type: string | null;
            /** Tags */
            tags: string[];
            /** Metadata */
            metadata: {
                [key: string]: unknown;
            };
            /** Title */
            title: string | null;
            /** Key */
            key: string | null;
            /** Tokens */
            tokens: number | null;
            /** Expires At */
            expires_at: string | null;
            /**
             * Stored At
             * Format: date-time
             */
            stored_at: string;
            /** Details */
            details: {
                [key: string]: unknown;
            };
        };
        /** RecordPage */
        RecordPage: {
            /** Records */
            records: components["schemas"]["Record"][];
            /** Next Offset */
            next_offset: number | null;
        };
        /** RecordWindow */
        RecordWindow: {
            /** Summary */
            summary: string | null;
            /** Messages */
            messages: components["schemas"]["Record"][];
            /** Tokens */
            tokens: number;
        };
        /** RecordsRequest */
        RecordsRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /**
             * Forgotten
             * @description List the forgotten ones instead. By default, `false`.
             */
            forgotten?: boolean;
        };
        /**
         * Refusal
         * @description A fact that the model proposed, and that was not kept.
         */
        Refusal: {
            /** Text */
            text: string;
            /** Reason */
            reason: string;
        };
        /**
         * Remark
         * @description A message about a file or one of its lines. An archive's member is `archive.zip/member`.
         */
        Remark: {
            /** File */
            file: string;
            /** Line */
            line: number | null;
            /** Message */
            message: string;
        };
        /** RememberManyRequest */
        RememberManyRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /** Memories */
            memories: components["schemas"]["NewMemory"][];
            /**
             * Session
             * @description For the memories that name none. By default the token's prefix, or else `default`.
             */
            session?: string | null;
        };
        /** RememberRequest */
        RememberRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * At
             * @description When it happened. By default, now.
             */
            at?: string | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Title */
            title?: string | null;
            /** Author */
            author?: string | null;
            /** Expires At */
            expires_at?: string | null;
            /** Text */
            text: string;
            /**
             * Type
             * @description `fact`, `preference`, `note`, `task` or a name of your own. By default, `"note"`.
             */
            type?: string;
            /**
             * Session
             * @description By default the token's prefix, or else `default`.
             */
            session?: string | null;
            /**
             * Key
             * @description It supersedes the session's memory with the same key.
             */
            key?: string | null;
            /**
             * Pinned
             * @description Whether it comes first in the profile. By default, an existing pin stays.
             */
            pinned?: boolean | null;
            /**
             * If Newer
             * @description If it is dated before the memory that has its `key`, it goes into that one's history. By default, `false`.
             */
            if_newer?: boolean;
        };
        /**
         * Remembered
         * @description The memory as it now stands, and what the write did to it.
         */
        Remembered: {
            /** Id */
            id: string;
            /** Kind */
            kind: string;
            /** Session */
            session: string;
            /** Text */
            text: string;
            /** Role */
            role: string | null;
            /** Author */
            author: string | null;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Type */
            type: string | null;
            /** Tags */
            tags: string[];
            /** Metadata */
            metadata: {
                [key: string]: unknown;
            };
            /** Title */
            title: string | null;
            /** Key */
            key: string | null;
            /** Tokens */
            tokens: number | null;
            /** Expires At */
            expires_at: string | null;
            /**
             * Stored At
             * Format: date-time
             */
            stored_at: string;
            /** Details */
            details: {
                [key: string]: unknown;
            };
            /**
             * Outcome
             * @enum {string}
             */
            outcome: "added" | "superseded" | "unchanged" | "history";
            /** Similar */
            similar: components["schemas"]["Record"][];
        };
        /** RememberedMemories */
        RememberedMemories: {
            /** Memories */
            memories: components["schemas"]["Remembered"][];
        };
        /** RestoreRequest */
        RestoreRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /** Id */
            id?: string | string[] | null;
            /** Prefix */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Before */
            before?: string | null;
            /**
             * Older Than
             * @description Such as `90s`, `30m`, `12h`, `30d` or `8w`.
             */
            older_than?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description A filter on metadata, as for `recall`. One that passes a record with none only narrows.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /** Author */
            author?: string | string[] | null;
            /**
             * Expired
             * @description Expired records and deactivated memories, except those derived from a stored message. By default, `false`.
             */
            expired?: boolean;
            /**
             * Everything
             * @description All that the token can see. By default, `false`.
             */
            everything?: boolean;
            /**
             * Receipt
             * @description The id of a forget's receipt, to bring back what it hid.
             */
            receipt?: string | null;
        };
        /**
         * SessionHit
         * @description A session that matches a query.
         */
        SessionHit: {
            session: components["schemas"]["SessionInfo"];
            /** Snippet */
            snippet: string;
            /** Hits */
            hits: components["schemas"]["Hit"][];
        };
        /**
         * SessionInfo
         * @description A session's details, with its size.
         */
        SessionInfo: {
            /** Name */
            name: string;
            /** Title */
            title: string | null;
            /** Opening */
            opening: string | null;
            /** Model */
            model: string | null;
            /** Source */
            source: string | null;
            /** Project */
            project: string | null;
            /** Chat Id */
            chat_id: string | null;
            /** Active */
            active: boolean;
            /** Metadata */
            metadata: {
                [key: string]: unknown;
            };
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /**
             * Updated At
             * Format: date-time
             */
            updated_at: string;
            /**
             * Started At
             * Format: date-time
             */
            started_at: string;
            /**
             * Last Active At
             * Format: date-time
             */
            last_active_at: string;
            /** Deleted At */
            deleted_at: string | null;
            /** Messages */
            messages: number;
            /** Tokens */
            tokens: number;
        };
        /** SessionPage */
        SessionPage: {
            /** Sessions */
            sessions: components["schemas"]["SessionInfo"][];
            /** Next Offset */
            next_offset: number | null;
        };
        /** SessionsActivateRequest */
        SessionsActivateRequest: {
            /**
             * Name
             * @description A `/`-separated name.
             * @example alice/trip
             */
            name: string;
        };
        /** SessionsActiveRequest */
        SessionsActiveRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /** Chat Id */
            chat_id: string;
        };
        /** SessionsCountRequest */
        SessionsCountRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
        };
        /** SessionsDeleteRequest */
        SessionsDeleteRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /**
             * Name
             * @description A `/`-separated name.
             * @example alice/trip
             */
            name: string;
        };
        /** SessionsGetRequest */
        SessionsGetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Name
             * @description A `/`-separated name.
             * @example alice/trip
             */
            name: string;
        };
        /** SessionsListRequest */
        SessionsListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Source */
            source?: string | null;
            /** Project */
            project?: string | null;
            /**
             * Deleted
             * @description List the deleted ones instead. By default, `false`.
             */
            deleted?: boolean;
        };
        /** SessionsMoveRequest */
        SessionsMoveRequest: {
            /**
             * Name
             * @description A `/`-separated name.
             * @example alice/trip
             */
            name: string;
            /**
             * To
             * @description A `/`-separated name.
             * @example alice/trip
             */
            to: string;
            /**
             * Merge
             * @description Where a new name is in use, merge the memories and files. This cannot be undone. By default, `false`.
             */
            merge?: boolean;
        };
        /** SessionsRenameRequest */
        SessionsRenameRequest: {
            /**
             * Name
             * @description A `/`-separated name.
             * @example alice/trip
             */
            name: string;
            /** Title */
            title: string;
        };
        /** SessionsRestoreRequest */
        SessionsRestoreRequest: {
            /**
             * Name
             * @description A `/`-separated name.
             * @example alice/trip
             */
            name: string;
        };
        /** SessionsSearchRequest */
        SessionsSearchRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /** Query */
            query: string;
            /**
             * Mode
             * @description By default, `"hybrid"`.
             * @enum {string}
             */
            mode?: "hybrid" | "keyword" | "vector";
            /**
             * Now
             * @description What phrases such as "last week" are relative to.
             */
            now?: string | null;
            ranking?: components["schemas"]["RankingSwitches"] | null;
            /**
             * Recent
             * @description The last few messages, oldest first. They are used if the query cannot stand alone.
             */
            recent?: components["schemas"]["NewMessage"][] | null;
            /**
             * Min Confidence
             * @description Leave out the hits whose `confidence` is lower. By default, `0.0`.
             */
            min_confidence?: number;
            /**
             * K
             * @description By default, `10`.
             */
            k?: number;
        };
        /**
         * SessionsSetRequest
         * @description A detail that is left out is kept, and null clears one.
         */
        SessionsSetRequest: {
            /**
             * Name
             * @description A `/`-separated name.
             * @example alice/trip
             */
            name: string;
            /** Title */
            title?: string | null;
            /** Model */
            model?: string | null;
            /** Source */
            source?: string | null;
            /** Project */
            project?: string | null;
            /**
             * Chat Id
             * @description For a token that is bound to a prefix, it must be under that prefix, as a session is.
             */
            chat_id?: string | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
        };
        /** SessionsTouchRequest */
        SessionsTouchRequest: {
            /**
             * Name
             * @description A `/`-separated name.
             * @example alice/trip
             */
            name: string;
        };
        /** SessionsTreeRequest */
        SessionsTreeRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description The branch to open. By default, the top of the tree.
             */
            prefix?: string | null;
        };
        /** SessionsWithMemoriesRequest */
        SessionsWithMemoriesRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
        };
        /** SnapshotPage */
        SnapshotPage: {
            /** Snapshots */
            snapshots: components["schemas"]["Record"][];
            /** Offset */
            offset: number;
            /** Total */
            total: number;
            /** Next Offset */
            next_offset: number | null;
        };
        /** SnapshotsCompactRequest */
        SnapshotsCompactRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Summary */
            summary: string;
            /**
             * Keep
             * @description By default, `0`.
             */
            keep?: number;
        };
        /** SnapshotsGetRequest */
        SnapshotsGetRequest: {
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
        };
        /**
         * SnapshotsListRequest
         * @description Oldest first. Give at most one of `offset`, `last` and `around`.
         */
        SnapshotsListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Last
             * @description Only this many from the end, in place of `limit`.
             */
            last?: number | null;
            /**
             * Around
             * @description The id of a record to have in the middle of the page.
             */
            around?: string | null;
        };
        /** SnapshotsReadRequest */
        SnapshotsReadRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
        };
        /** SnapshotsSaveRequest */
        SnapshotsSaveRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Messages
             * @description By default, those that the session holds now.
             */
            messages?: components["schemas"]["NewMessage"][] | null;
        };
        /**
         * Stats
         * @description Counts for one space, and the store's embedder and format.
         */
        Stats: {
            /** Space */
            space: string;
            /** Sessions */
            sessions: number;
            /** Messages */
            messages: number;
            /** Tokens */
            tokens: number;
            /** Memories */
            memories: number;
            /** Files */
            files: number;
            /** Records */
            records: number;
            /** Chunks */
            chunks: number;
            /** Vectors */
            vectors: number;
            /** Pending Vectors */
            pending_vectors: number;
            /** Indexed Vectors */
            indexed_vectors: number;
            /** Embedder */
            embedder: string;
            /** Revision */
            revision: string | null;
            /** Dimensions */
            dimensions: number | null;
            /** Format */
            format: number;
        };
        /** StatsRequest */
        StatsRequest: Record<string, never>;
        /** StepPage */
        StepPage: {
            /** Steps */
            steps: components["schemas"]["Record"][];
            /** Offset */
            offset: number;
            /** Total */
            total: number;
            /** Next Offset */
            next_offset: number | null;
        };
        /**
         * SyncState
         * @description What a conversation's sync carries from one transaction to the next.
         */
        SyncState: {
            /** Begun Id */
            begun_id: string | null;
            /**
             * Session
             * @default
             */
            session: string;
            /**
             * Is Outdated
             * @default false
             */
            is_outdated: boolean;
            /**
             * Has Deleted Turns
             * @default false
             */
            has_deleted_turns: boolean;
            /**
             * Last Position
             * @default -1
             */
            last_position: number;
            /** Last Time */
            last_time: number | null;
        };
        /** Synced */
        Synced: {
            /** Counts */
            counts: {
                [key: string]: number;
            };
            /** Sessions */
            sessions: string[];
            /** Errors */
            errors: components["schemas"]["Remark"][];
            /** Skipped */
            skipped: components["schemas"]["Remark"][];
            /** Parts */
            parts: components["schemas"]["SyncedPart"][];
        };
        /**
         * SyncedPart
         * @description Send both with the conversation's next part.
         */
        SyncedPart: {
            /** Id */
            id: string;
            state: components["schemas"]["SyncState"];
        };
        /**
         * Token
         * @description A token's details, without its secret.
         */
        Token: {
            /** Id */
            id: string;
            /** Name */
            name: string | null;
            /** Space */
            space: string;
            /** Prefix */
            prefix: string | null;
            /**
             * Rights
             * @enum {string}
             */
            rights: "read" | "write" | "erase" | "admin" | "metrics";
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /** Revoked At */
            revoked_at: string | null;
        };
        /** TokenPage */
        TokenPage: {
            /** Tokens */
            tokens: components["schemas"]["Token"][];
            /** Next Offset */
            next_offset: number | null;
        };
        /** TokensCreateRequest */
        TokensCreateRequest: {
            /**
             * Name
             * @description Who or what it is for.
             */
            name?: string | null;
            /**
             * Prefix
             * @description Bind it to the sessions under this prefix. By default, the administrator's.
             */
            prefix?: string | null;
            /**
             * Rights
             * @description `read`, `write` or `erase`. Only `harkback token create` grants the others. By default, `"write"`.
             * @enum {string}
             */
            rights?: "read" | "write" | "erase" | "admin" | "metrics";
        };
        /** TokensListRequest */
        TokensListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
        };
        /** TokensRevokeRequest */
        TokensRevokeRequest: {
            /**
             * Id
             * @description The token's id, or the token itself.
             */
            id: string;
        };
        /**
         * ToolCall
         * @description A tool call together with its result.
         */
        ToolCall: {
            /** Id */
            id: string;
            /** Name */
            name: string;
            /** Arguments */
            arguments: {
                [key: string]: unknown;
            } | string;
            /** Server */
            server: string | null;
            /** Requires Confirmation */
            requires_confirmation: boolean;
            /** Status */
            status: string;
            /** Output */
            output: string | null;
            /** Duration Ms */
            duration_ms: number | null;
            /** Message Id */
            message_id: string;
            /** Result Id */
            result_id: string | null;
        };
        /** ToolCallPage */
        ToolCallPage: {
            /** Tool Calls */
            tool_calls: components["schemas"]["ToolCall"][];
            /** Next Offset */
            next_offset: number | null;
        };
        /** ToolsFinishRequest */
        ToolsFinishRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
            /** Output */
            output: string;
            /**
             * Status
             * @description It may also be `error` or `timeout`. By default, `"success"`.
             */
            status?: string;
            /** Duration Ms */
            duration_ms?: number | null;
        };
        /** ToolsGetRequest */
        ToolsGetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
        };
        /** ToolsListRequest */
        ToolsListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Status */
            status?: string | null;
        };
        /** ToolsSetStatusRequest */
        ToolsSetStatusRequest: {
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
            /**
             * Status
             * @description `awaiting_confirmation`, `running`, `cancelled` or `denied`.
             */
            status: string;
        };
        /** TracesAddRequest */
        TracesAddRequest: {
            /**
             * Defer
             * @description Answer before embedding. It is found by keyword at once, and by meaning soon after. By default, `false`.
             */
            defer?: boolean;
            /**
             * At
             * @description When it happened. By default, now.
             */
            at?: string | null;
            /** Metadata */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Function */
            function: string;
            /**
             * Status
             * @description By default `error` if there is an `error`, else `success`.
             */
            status?: string | null;
            /** Parameters */
            parameters?: unknown;
            /** Result */
            result?: unknown;
            /** Error */
            error?: string | null;
            /** Memory Query */
            memory_query?: string | null;
            /** Memory Context */
            memory_context?: string | null;
            /** Feedback */
            feedback?: string | null;
        };
        /** TracesGetRequest */
        TracesGetRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /** Id */
            id: string;
        };
        /**
         * TracesListRequest
         * @description Oldest first. Give at most one of `offset`, `last` and `around`.
         */
        TracesListRequest: {
            /**
             * Limit
             * @description By default, `50`.
             */
            limit?: number;
            /**
             * Offset
             * @description By default, `0`.
             */
            offset?: number;
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Session
             * @description A `/`-separated name.
             * @example alice/trip
             */
            session: string;
            /**
             * Last
             * @description Only this many from the end, in place of `limit`.
             */
            last?: number | null;
            /**
             * Around
             * @description The id of a record to have in the middle of the page.
             */
            around?: string | null;
        };
        /**
         * TranscriptPart
         * @description The next turns of a conversation.
         */
        TranscriptPart: {
            /** Source */
            source: string;
            /** Id */
            id: string;
            /**
             * Prefix
             * @description The prefix of its project.
             */
            prefix?: string | null;
            /**
             * Name
             * @description The last segment of its session's name, if another conversation delegated to it.
             */
            name?: string | null;
            /** File */
            file: string;
            /** Turns */
            turns: components["schemas"]["TranscriptTurn"][];
            /**
             * Ancestors
             * @description The conversations that delegated to it, outermost first.
             */
            ancestors?: components["schemas"]["ConversationName"][];
            /** Title */
            title?: string | null;
            /** Model */
            model?: string | null;
            /** Project */
            project?: string | null;
            /** Began */
            began?: number | null;
            /** Updated */
            updated?: number | null;
            /**
             * Dropped
             * @description The ids of the turns that a rewind has abandoned.
             */
            dropped?: string[];
            /**
             * Kept
             * @description The ids of all live turns, if the file is a snapshot.
             */
            kept?: string[] | null;
            /** Opening Id */
            opening_id?: string | null;
            /**
             * Previewed
             * @description The ids of the turns that an earlier request of this dry run had too.
             */
            previewed?: string[];
            state?: components["schemas"]["ConversationState"] | null;
        };
        /** TranscriptTurn */
        TranscriptTurn: {
            /** Id */
            id: string;
            /**
             * Part
             * @description Tells apart the turns that share an id. By default, `""`.
             */
            part?: string;
            /**
             * Kind
             * @description By default, `"message"`.
             * @enum {string}
             */
            kind?: "message" | "delegation" | "memory";
            /** Role */
            role?: string | null;
            /**
             * Text
             * @description By default, `""`.
             */
            text?: string;
            /**
             * At
             * @description Microseconds since 1970, as are a conversation's times.
             */
            at?: number | null;
            /** Author */
            author?: string | null;
            /** Title */
            title?: string | null;
            /** Tags */
            tags?: string[];
            /** Details */
            details?: {
                [key: string]: unknown;
            };
            /** Line */
            line?: number | null;
            /**
             * Tied To
             * @description Turns, as `ID` or `ID#PART`. If one was deleted, this one is not added or changed.
             */
            tied_to?: string[];
        };
        /** TranscriptsSyncRequest */
        TranscriptsSyncRequest: {
            /**
             * Dry Run
             * @description Report what would change, and change nothing. By default, `false`.
             */
            dry_run?: boolean;
            /** Parts */
            parts: components["schemas"]["TranscriptPart"][];
            /**
             * Prefix
             * @description It goes in front of each session's name. A name outside the token's prefix goes under it.
             */
            prefix?: string | null;
            /**
             * Redact
             * @description By default, `true`.
             */
            redact?: boolean;
        };
        /** Unread */
        Unread: {
            /** References */
            references: string[];
            /** Notes */
            notes: string[];
        };
        /**
         * Version
         * @description A record as it was from `valid_from` up to, but not at, `valid_to`.
         */
        Version: {
            record: components["schemas"]["Record"];
            /**
             * Valid From
             * Format: date-time
             */
            valid_from: string;
            /** Valid To */
            valid_to: string | null;
        };
        /** WhoamiRequest */
        WhoamiRequest: Record<string, never>;
        /** WhyRequest */
        WhyRequest: {
            /**
             * As Of
             * @description Read the store as it was at this store time.
             */
            as_of?: string | null;
            /**
             * Prefix
             * @description Only the sessions under this prefix, or any of these. By default, the token's.
             */
            prefix?: string | string[] | null;
            /** Session */
            session?: string | null;
            /** Chat Id */
            chat_id?: string | null;
            /** Kind */
            kind?: ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context") | ("message" | "memory" | "file" | "qa" | "trace" | "delegation" | "snapshot" | "graph_context")[] | null;
            /** Role */
            role?: ("user" | "assistant" | "system" | "tool") | ("user" | "assistant" | "system" | "tool")[] | null;
            /** Author */
            author?: string | string[] | null;
            /** Type */
            type?: string | string[] | null;
            /** Tags */
            tags?: string | string[] | null;
            /**
             * File
             * @description Only the exchanges in which a tool call read or changed this file.
             */
            file?: string | string[] | null;
            /** Since */
            since?: string | null;
            /** Until */
            until?: string | null;
            /**
             * Metadata
             * @description Each of these keys must have exactly this value.
             */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /**
             * Where
             * @description Only records whose metadata passes this filter, such as {"price": {"$gte": 100}}.
             */
            where?: {
                [key: string]: unknown;
            } | null;
            /** Query */
            query: string;
            /**
             * Mode
             * @description By default, `"hybrid"`.
             * @enum {string}
             */
            mode?: "hybrid" | "keyword" | "vector";
            /**
             * Now
             * @description What phrases such as "last week" are relative to.
             */
            now?: string | null;
            ranking?: components["schemas"]["RankingSwitches"] | null;
            /**
             * Recent
             * @description The last few messages, oldest first. They are used if the query cannot stand alone.
             */
            recent?: components["schemas"]["NewMessage"][] | null;
            /**
             * Min Confidence
             * @description Leave out the hits whose `confidence` is lower. By default, `0.0`.
             */
            min_confidence?: number;
            /** Id */
            id: string;
            /**
             * K
             * @description By default, `10`.
             */
            k?: number;
            /**
             * Rerank
             * @description By default, `false`.
             */
            rerank?: boolean;
        };
        /**
         * Written
         * @description `change` counts the whole space's writes, so it is null for a token with a prefix.
         */
        Written: {
            /** Change */
            change: number | null;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
