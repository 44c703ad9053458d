// Find the call that each tool result answers. A result stores only the call's id.

import { call } from "./api.js";

const NEARBY = 24;

const isResult = ({ role, details }) => role === "tool" && details.tool_call_id;
const lacksCall = (record) => isResult(record) && !record.answers;

/** Give each result `answers`: the nearest earlier call with its id, as some models reuse ids. */
function paired(messages) {
  const calls = new Map();
  return messages.map((message) => {
    for (const made of message.details.tool_calls ?? []) calls.set(made.id, made);
    if (!isResult(message)) return message;
    return { ...message, answers: calls.get(message.details.tool_call_id) };
  });
}

/** Pair a page of a conversation, whose first results may answer calls on the page before. */
export async function pageWithCalls({ messages, offset }, list) {
  const alone = paired(messages);
  if (offset === 0 || !alone.some(lacksCall)) return alone;
  const limit = Math.min(offset, messages.length + NEARBY);
  const before = await list("messages/list", { offset: offset - limit, limit });
  return paired([...before.messages, ...messages]).slice(before.messages.length);
}

/** Pair a record that is shown apart from its conversation. */
export async function withCall(record, as_of, signal) {
  if (!isResult(record)) return record;
  const fields = { session: record.session, around: record.id, limit: NEARBY, as_of };
  const { messages } = await call("messages/list", fields, signal).catch((error) => {
    if (error.status !== 404) throw error;
    return { messages: [] }; // It has expired, or has just been forgotten.
  });
  return { ...record, answers: paired(messages).find(({ id }) => id === record.id)?.answers };
}
