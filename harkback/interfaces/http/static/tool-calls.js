// Find the call that each tool result answers. A result stores only the call's id.

import { call } from "./api.js";

const NEARBY = 24;
// A result may have no call at all, so the search gives up after these pages of earlier messages.
const EARLIER_PAGES = [50, 200, 750];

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

/** Pair a page of a conversation, reading back until the `wanted` results have their calls. */
export async function pageWithCalls({ messages, offset }, list, wanted = () => true) {
  let [page, earlier] = [paired(messages), []];
  for (const size of EARLIER_PAGES) {
    if (offset === 0 || !page.filter(wanted).some(lacksCall)) break;
    const limit = Math.min(offset, size);
    offset -= limit;
    earlier = [...(await list("messages/list", { offset, limit })).messages, ...earlier];
    page = paired([...earlier, ...messages]).slice(earlier.length);
  }
  return page;
}

/** Pair a record that is shown apart from its conversation. */
export async function withCall(record, as_of, signal) {
  if (!isResult(record)) return record;
  const list = (operation, fields) =>
    call(operation, { session: record.session, as_of, ...fields }, signal);
  const page = await list("messages/list", { around: record.id, limit: NEARBY }).catch((error) => {
    if (error.status !== 404) throw error;
    return { messages: [], offset: 0 }; // It has expired, or has just been forgotten.
  });
  const isIt = ({ id }) => id === record.id;
  return { ...record, answers: (await pageWithCalls(page, list, isIt)).find(isIt)?.answers };
}
