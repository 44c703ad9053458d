// Update each part of the page to match the route.

import { clearNotice } from "./actions.js";
import { byId, fill, redraw, withKey } from "./dom.js";
import { crumbs, showAsOf, summary, tabs } from "./heading.js";
import { listing } from "./listings.js";
import { Pane } from "./pane.js";
import { placeIn, returnTo } from "./place.js";
import { focusSearch, isRecall, results, showOptions } from "./recall.js";
import { recordPanel } from "./record.js";
import { currentRoute, fragment, linkTo, linkWith } from "./route.js";
import { Tree } from "./tree.js";

const tree = new Tree(byId("tree"));
const panes = ["summary", "content", "record-body"].map((id) => new Pane(byId(id)));
const [summaryPane, contentPane, recordPane] = panes;
let access = null;
let last = {};

export const isOpen = () => access !== null;

export function open(granted) {
  access = granted;
  const { space, prefix, rights } = access;
  const facts = [`Space ${space}`, prefix && `under ${prefix}`];
  byId("access").textContent = [...facts, !rights.includes("write") && "read-only"]
    .filter(Boolean)
    .join(" · ");
  byId("app").hidden = false;
  refresh();
  if (prefix) tree.reveal(`${prefix}/`);
}

/** Hide and empty the page, so that the next token sees nothing that this one loaded. */
export function close() {
  [access, last] = [null, {}];
  byId("app").hidden = true;
  for (const part of [tree, ...panes]) part.clear();
  for (const id of ["access", "announcer", "crumbs", "tabs"]) fill(byId(id));
  for (const id of ["home", "recall-here", "close-record", "present"]) byId(id).href = "#";
  for (const form of byId("app").querySelectorAll("form")) form.reset();
  showOptions({});
  document.title = "Harkback";
  clearNotice();
}

export function refresh() {
  if (!isOpen()) return;
  for (const pane of panes) pane.invalidate();
  last.as_of = currentRoute().as_of;
  tree.reload();
  show();
}

export function show() {
  if (!isOpen()) return;
  const [route, before] = [currentRoute(), last];
  const canWrite = access.rights.includes("write") && !route.as_of;
  const hadFocus = byId("main").contains(document.activeElement);
  last = route;
  const subject = route.q ?? route.like ?? route.session ?? route.prefix;
  document.title = subject ? `${subject} · Harkback` : "Harkback";
  byId("home").href = linkTo({});
  if (route.as_of !== before.as_of) tree.reload();
  tree.reveal(route.session ?? route.prefix);
  showAsOf(route);
  showOptions(route);
  showHeading(route);
  showRecord(route, before, canWrite);
  showContent(route, before, canWrite);
  if (route.view === "recall" && before.view !== "recall" && !route.q) focusSearch();
  else if (hadFocus && isFocusLost()) byId("content").focus();
}

const isFocusLost = () =>
  document.activeElement === document.body || document.activeElement.closest("[hidden]");

function showHeading(route) {
  const { session, prefix, like, as_of } = route;
  [byId("browsing").hidden, byId("recalling").hidden] = [isRecall(route), !isRecall(route)];
  if (isRecall(route)) return summaryPane.clear();
  fill(byId("crumbs"), crumbs(route));
  byId("recall-here").href = linkTo({ view: "recall", prefix: session ?? prefix });
  redraw(byId("tabs"), tabs(route));
  summaryPane.show(fragment({ session, prefix, like, as_of }), (signal) => summary(route, signal));
}

async function showContent(route, before, canWrite) {
  const load = (signal) =>
    isRecall(route) ? results(route, signal) : listing(route, canWrite, signal);
  // With more hits, the list only grows, so it stays where it was scrolled to.
  const [key, placeKey] = [{}, { k: undefined }].map((ignored) =>
    fragment({ ...route, record: undefined, find: undefined, ...ignored }),
  );
  markOpenRecord();
  const cards = () => byId("content").querySelectorAll(".card");
  const [wasOnMore, had] = [document.activeElement.dataset.key === "more", cards().length];
  if (!(await contentPane.show(key, load, placeKey))) return;
  markOpenRecord();
  if (wasOnMore && route.k > (before.k ?? 0)) cards()[had]?.focus();
  const sought = cardOf(route.around);
  sought?.classList.add("sought");
  if (!sought || route.around === before.around) return;
  if (!showMatch(sought)) {
    const isTall = sought.offsetHeight > byId("content").clientHeight;
    sought.scrollIntoView({ block: isTall ? "start" : "center" });
  }
  if (!currentRoute().record) sought.focus({ preventScroll: true });
}

/** Scroll to the match that the route seeks, and return whether there is one. */
function showMatch(container) {
  const match = container.querySelector("mark[data-target]");
  match?.scrollIntoView({ block: "center" });
  return match !== null;
}

async function showRecord(route, before, canWrite) {
  const { record } = route;
  const hadFocus = byId("record").contains(document.activeElement);
  if (byId("record").hidden !== !record) {
    const place = placeIn(byId("content")); // The listing's width is about to change.
    byId("record").hidden = !record;
    returnTo(byId("content"), place);
  }
  byId("close-record").href = linkWith({ record: undefined });
  if (record !== before.record) recordPane.clear();
  if (record) {
    const load = (signal) => recordPanel(route, canWrite, signal);
    const loading = recordPane.show(fragment(route), load, record);
    if (record === before.record) return;
    byId("record").focus();
    if (await loading) showMatch(byId("record"));
  } else if (hadFocus) {
    const opener = withKey(byId("content"), `record:${before.record}`) ?? byId("content");
    opener.focus({ preventScroll: true });
  }
}

const cardOf = (id) => id && byId("content").querySelector(`[data-id="${CSS.escape(id)}"]`);

function markOpenRecord() {
  const { record } = currentRoute();
  for (const card of byId("content").querySelectorAll(".card")) {
    card.classList.toggle("open", card.dataset.id === record);
  }
}
