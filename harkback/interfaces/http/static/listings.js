// The views of a session or a prefix, each a page of one listing.

import { call } from "./api.js";
import { card } from "./cards.js";
import { restoreButton } from "./changes.js";
import { element } from "./dom.js";
import { briefTime, count } from "./format.js";
import { linkToPage, PAGE, pager } from "./pager.js";
import { emptyState } from "./pane.js";
import { linkTo } from "./place.js";

const ACTIVITY = ["qa", "trace", "delegation", "snapshot", "graph_context"];
const code = (text) => element("code", null, text);

export function viewsOf({ session, as_of }) {
  const views = [session ? "conversation" : "sessions", "memories", "files", "activity"];
  return as_of ? views : [...views, "forgotten"]; // A forgotten record is hidden at every moment.
}

export const viewOf = (place) =>
  viewsOf(place).includes(place.view) ? place.view : viewsOf(place)[0];

export async function listing(place, canWrite, signal) {
  const { session, as_of, offset = 0 } = place;
  const scope = session ? { session } : { prefix: place.prefix };
  const list = (operation, fields) =>
    call(operation, { ...scope, as_of, offset, limit: PAGE, ...fields }, signal);
  const { page, items, empty } = await VIEWS[viewOf(place)](list, place, canWrite);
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
  return as_of ? emptyState(`${title} at that time`) : emptyState(title, advice);
}

const cards = (records, { session }) =>
  records.map((record) => card(record, { withSession: !session }));

const VIEWS = {
  async sessions(list, { prefix }) {
    const page = await list("sessions/list");
    const advice = prefix
      ? ["A prefix is made of whole segments of a name, and its case matters."]
      : ["A session exists from its first write. ", code("harkback import"), " brings in chats."];
    return { page, items: page.sessions.map(sessionRow), empty: ["No sessions", ...advice] };
  },

  async conversation(list, place) {
    const page = await list("messages/list", place.around && { around: place.around, offset: 0 });
    const { session } = place;
    const memories = element("a", { href: linkTo({ session, view: "memories" }) }, "memories");
    const empty = ["No messages", "The session may still hold ", memories, " or files."];
    return { page, items: cards(page.messages, place), empty };
  },

  async memories(list, place) {
    const page = await list("memories/list", { status: "all" });
    const empty = ["No memories", "An agent keeps one with ", code("remember"), "."];
    return { page, items: cards(page.memories, place), empty };
  },

  async files(list, place) {
    const page = await list("records", { kind: "file" });
    const empty = ["No files", "What an agent writes to its scratchpad appears here."];
    return { page, items: cards(page.records, place), empty };
  },

  async activity(list, place) {
    const page = await list("records", { kind: ACTIVITY });
    const empty = ["No activity", "Answers, trace steps, delegations and snapshots appear here."];
    return { page, items: cards(page.records, place), empty };
  },

  async forgotten(list, { session }, canWrite) {
    const page = await list("records", { forgotten: true });
    const items = page.records.map((record) =>
      card(record, { withSession: !session, control: canWrite && restoreButton(record) }),
    );
    const empty = ["Nothing is forgotten", "A forgotten record waits here to be restored."];
    return { page, items, empty };
  },
};

function sessionRow({ name, title, messages, updated_at }) {
  const href = linkTo({ session: name, view: messages ? undefined : "memories" });
  return element(
    "li",
    null,
    element(
      "a.session",
      { href },
      element("bdi.name", null, title ?? name.split("/").at(-1)),
      element("span.size", null, messages > 0 && count(messages, "message")),
      element("bdi.place", null, name),
      briefTime(updated_at),
    ),
  );
}
