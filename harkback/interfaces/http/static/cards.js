// One record in a listing.

import { clipped } from "./clipping.js";
import { element, withKey } from "./dom.js";
import { briefTime, count, isBlank, json, microseconds, opening } from "./format.js";
import { soughtIn } from "./matches.js";
import { currentRoute, linkInSession, linkWith } from "./route.js";

const PROSE_CHARACTERS = 1200;
const CODE_CHARACTERS = 400;
const ARGUMENT_CHARACTERS = 80;

export const KIND_NAMES = {
  message: "Message",
  memory: "Memory",
  file: "File",
  qa: "Answer",
  trace: "Trace step",
  delegation: "Delegation",
  snapshot: "Snapshot",
  graph_context: "Graph context",
};

/** Build a record's card. A forgotten record cannot be opened, so `control` replaces its links. */
export function card(record, { body = content(record), footer, control, withSession, find } = {}) {
  const details = linkWith({ record: record.id, ...(find && { find }) });
  const hasLinks = control === undefined;
  const links = [
    withSession && element("a", { href: linkInSession(record, find) }, "In session"),
    element("a", { href: details, "data-key": `record:${record.id}` }, "Details"),
  ];
  return (hasLinks ? openingCard : plainCard)(
    record,
    element(
      "div.byline",
      null,
      element("bdi.name", null, nameOf(record)),
      badges(record),
      withSession && element("bdi", null, record.session),
      briefTime(record.at),
      element("span.controls", null, hasLinks ? links : control),
    ),
    answeredCall(record),
    body,
    footer,
  );
}

const plainCard = ({ id, role }, ...children) =>
  element("li.card", { "data-id": id, "data-role": role, tabindex: -1 }, children);

/** Build a card that opens its record when it is clicked. */
export function openingCard(record, ...children) {
  const node = plainCard(record, children);
  node.addEventListener("click", (event) => {
    // By the path, since a control may have taken itself off the page by now.
    const isOnControl = event.composedPath().some((at) => at.matches?.("a, button, details, form"));
    if (!isOnControl && getSelection().isCollapsed) withKey(node, `record:${record.id}`).click();
  });
  return node;
}

export function nameOf({ kind, title, author, role, key, answers }) {
  if (answers) return `Result of ${answers.name}`;
  if (kind === "message") return author ?? role[0].toUpperCase() + role.slice(1);
  return (kind === "file" ? key : title) ?? KIND_NAMES[kind] ?? kind;
}

export const badge = (text, tone, title) =>
  text && element("bdi.badge", { "data-tone": tone, title }, text);

export function badges(record) {
  const { kind, author, role, type, title, tags, details, answers } = record;
  const failed = ["error", "failed", "timeout", "denied"].includes(details.status);
  return [
    kind === "message" && author && role !== "user" && !answers && badge(role),
    kind !== "message" && badge(type ?? (kind === "file" || title ? kind : null), "accent"),
    badge(details.status, failed && "danger"),
    details.pinned && badge("pinned", "accent"),
    record.outdated && badge("outdated", "warning", "A fact from this message has been replaced."),
    isInactive(record) && badge("inactive", "warning"),
    tags.map((tag) => badge(`#${tag}`)),
  ];
}

/** A record's details, without the store's internal fields. */
export const detailsOf = ({ details: { dated, said, learned, value, ...shown } }) => shown;

export function isInactive({ expires_at }) {
  const moment = currentRoute().as_of ?? new Date().toISOString();
  return expires_at !== null && microseconds(expires_at) <= microseconds(moment);
}

export function content(record, scale = 1) {
  const { kind, role, text, details } = record;
  const code = kind === "file" || role === "tool";
  const length = scale * (code ? CODE_CHARACTERS : PROSE_CHARACTERS);
  const { inText, inCalls } = soughtIn(record);
  const parts = [
    text.trim() && clipped(text, length, { code, sought: inText }),
    ...(details.tool_calls ?? []).map((call) => toolCall(call, scale, inCalls)),
    kind === "snapshot" && aside(snapshotSize(details)),
  ].filter(Boolean);
  return parts.length ? parts : aside("No text");
}

const aside = (...words) => element("div.aside", null, words);

function snapshotSize({ message_ids, message_tokens, compacted }) {
  const size = `${count(message_ids.length, "message")}, ${count(message_tokens, "token")}`;
  return compacted ? `${size}. The summary stands for ${count(compacted, "message")}.` : size;
}

/** What tells apart the results of one tool: the call's arguments, or else its id. */
export function answeredCall({ answers, details: { tool_call_id } }) {
  if (!answers) return tool_call_id && aside("For the call ", element("code", null, tool_call_id));
  const given = answers.arguments;
  if (isBlank(given)) return null;
  const line = typeof given === "string" ? given : JSON.stringify(given);
  return aside("Called with ", element("code", null, opening(line, ARGUMENT_CHARACTERS)));
}

const toolCall = ({ name, arguments: given }, scale, sought) =>
  element(
    "div.tool-call",
    null,
    element("div", null, "Calls ", element("code", null, name)),
    !isBlank(given) && clipped(json(given), scale * CODE_CHARACTERS, { code: true, sought }),
  );
