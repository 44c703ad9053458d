// The views of a session or a prefix. All but the profile are listings, with a pagination bar.

import { restoreButton } from "./actions.js";
import { call } from "./api.js";
import { card } from "./cards.js";
import { announce, element, onSubmit } from "./dom.js";
import { briefTime, count, number, sessionLabel } from "./format.js";
import { linkToSession, sessionsLike } from "./go-to.js";
import { emptyState, STORE_TIME } from "./pane.js";
import { profile } from "./profile.js";
import { go, linkTo, linkWith } from "./route.js";
import { pageWithCalls } from "./tool-calls.js";

const ACTIVITY = ["qa", "trace", "delegation", "snapshot", "graph_context"];
const code = (text) => element("code", null, text);

export function viewsOf({ session, as_of }) {
  const views = [session ? "conversation" : "sessions", "profile", "memories", "files", "activity"];
  return as_of ? views : [...views, "forgotten"]; // A forgotten record is hidden at every moment.
}

export const viewOf = (route) =>
  viewsOf(route).includes(route.view) ? route.view : viewsOf(route)[0];

export async function listing(route, canWrite, signal) {
  if (viewOf(route) === "profile") return profile(route, canWrite, signal);
  if (route.like) return candidates(route, signal);
  const withoutAround = { ...route, around: undefined };
  try {
    return await pageOf(route.offset ? withoutAround : route, canWrite, signal);
  } catch (error) {
    if (error.status !== 404 || !route.around) throw error;
    const note = "That record is not here. It may have expired, or been forgotten or replaced.";
    const first = await pageOf(withoutAround, canWrite, signal);
    return [element("p.note", { role: "note" }, note), first];
  }
}

async function candidates({ like, as_of }, signal) {
  const { sessions, notes } = await sessionsLike(like, as_of, signal);
  const noted = notes.map((note) => element("p.note", { role: "note" }, note));
  if (sessions.length) return [noted, element("ol.cards", null, sessions.map(sessionRow))];
  return emptyState("No sessions", "None has that name, or those words in its title or its text.");
}

async function pageOf(route, canWrite, signal) {
  const { session, as_of, offset = 0 } = route;
  const scope = session ? { session } : { prefix: route.prefix };
  const list = (operation, fields) =>
    call(operation, { ...scope, as_of, offset, limit: PAGE, ...fields }, signal);
  /** List newest first, from the page that holds the record `around` among those `selected`. */
  async function listAround(operation, fields, selected = fields) {
    if (!route.around) return list(operation, fields);
    const found = await call("offset", { ...scope, as_of, id: route.around, ...selected }, signal);
    const start = found.offset - (found.offset % PAGE);
    return { ...(await list(operation, { ...fields, offset: start })), offset: start };
  }

  const { page, items, empty } = await VIEWS[viewOf(route)]({ list, listAround }, route, canWrite);
  if (items.length) {
    const { next_offset: next, total } = page;
    const start = page.offset ?? offset;
    const bar = pager({ offset: start, shown: items.length, next, total });
    return [bar, element("ol.cards", { start: start + 1 }, items)];
  }
  if (offset) {
    const first = element("a", { href: linkToPage(0) }, "Go to the first page");
    return emptyState("This page is past the end", first);
  }
  const [title, ...advice] = empty;
  return as_of ? emptyState(`${title} at that time`, STORE_TIME) : emptyState(title, advice);
}

const cards = (records, { session }) =>
  records.map((record) => card(record, { withSession: !session }));

const VIEWS = {
  async sessions({ list }, { prefix }) {
    const page = await list("sessions/list");
    const advice = prefix
      ? ["A prefix is made of whole segments of a name, and its case matters."]
      : ["A session exists from its first write. ", code("harkback import"), " brings in chats."];
    return { page, items: page.sessions.map(sessionRow), empty: ["No sessions", ...advice] };
  },

  async conversation({ list }, route) {
    const page = await list("messages/list", route.around && { around: route.around, offset: 0 });
    const { session } = route;
    const memories = element("a", { href: linkTo({ session, view: "memories" }) }, "memories");
    const empty = ["No messages", "The session may still hold ", memories, " or files."];
    return { page, items: cards(await pageWithCalls(page, list), route), empty };
  },

  async memories({ listAround }, route) {
    const selected = { kind: "memory", expired: true };
    const page = await listAround("memories/list", { status: "all" }, selected);
    const empty = ["No memories", "An agent keeps one with ", code("remember"), "."];
    return { page, items: cards(page.memories, route), empty };
  },

  async files({ listAround }, route) {
    const page = await listAround("records", { kind: "file" });
    const empty = ["No files", "What an agent writes to its scratchpad appears here."];
    return { page, items: cards(page.records, route), empty };
  },

  async activity({ listAround }, route) {
    const page = await listAround("records", { kind: ACTIVITY });
    const empty = ["No activity", "Answers, trace steps, delegations and snapshots appear here."];
    return { page, items: cards(page.records, route), empty };
  },

  async forgotten({ list }, { session }, canWrite) {
    const page = await list("records", { forgotten: true });
    const items = page.records.map((record) =>
      card(record, { withSession: !session, control: canWrite && restoreButton(record) }),
    );
    const empty = ["Nothing is forgotten", "A forgotten record waits here to be restored."];
    return { page, items, empty };
  },
};

function sessionRow(session) {
  const { name, messages, last_active_at } = session;
  return element(
    "li",
    null,
    element(
      "a.session",
      { href: linkToSession(session) },
      element("bdi.name", null, sessionLabel(session)),
      element("span.size", null, messages > 0 && count(messages, "message")),
      element("bdi.place", null, name),
      briefTime(last_active_at),
    ),
  );
}

const PAGE = 50;

const linkToPage = (offset) =>
  linkWith({ offset, around: undefined, find: undefined, record: undefined });

/** Build the pagination bar. `total` is null if the listing only knows whether more follows. */
function pager({ offset, shown, next, total = null }) {
  if (offset === 0 && next === null) return null;
  const range = `${number(offset + 1)}–${number(offset + shown)}`;
  const position = total === null ? range : `${range} of ${number(total)}`;
  announce(position);
  return element(
    "nav.pager",
    { "aria-label": "Pages" },
    element("span.position", null, position),
    total > 4 * PAGE && jump(total),
    step("First", offset > 0 ? 0 : null),
    step("Previous", offset > 0 ? Math.max(offset - PAGE, 0) : null),
    step("Next", next),
    total !== null && step("Last", next === null ? null : Math.max(total - PAGE, next)),
  );
}

// A disabled button stays focusable, so that reaching the last page does not lose the focus.
function step(label, offset) {
  const onclick = () => offset === null || go(linkToPage(offset));
  const attributes = { "data-key": label, "aria-disabled": offset === null && "true", onclick };
  return element("button.quiet", attributes, label);
}

function jump(total) {
  const input = element("input", {
    name: "number",
    type: "number",
    min: 1,
    max: total,
    required: true,
    placeholder: "Go to no.",
    "aria-label": "Go to message number",
    "data-key": "jump",
  });
  return onSubmit(element("form", null, input), () => go(linkToPage(input.valueAsNumber - 1)));
}
