// Bring each part of the page in line with the address.

import { clearNotice } from "./changes.js";
import { byId, fill, redraw, withKey } from "./dom.js";
import { crumbs, summary, tabs } from "./heading.js";
import { listing } from "./listings.js";
import { showMoment } from "./moment.js";
import { Pane } from "./pane.js";
import { currentPlace, fragment, linkTo, linkWith } from "./place.js";
import { focusSearch, isRecall, results, showOptions } from "./recall.js";
import { recordPanel } from "./record.js";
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

/** Nothing that one token loaded may be left for the next to see. */
export function close() {
  [access, last] = [null, {}];
  byId("app").hidden = true;
  for (const part of [tree, ...panes]) part.clear();
  clearNotice();
}

export function refresh() {
  if (!isOpen()) return;
  for (const pane of panes) pane.expire();
  last.as_of = currentPlace().as_of;
  tree.reload();
  show();
}

export function show() {
  if (!isOpen()) return;
  const [place, before] = [currentPlace(), last];
  const canWrite = access.rights.includes("write") && !place.as_of;
  const hadFocus = byId("main").contains(document.activeElement);
  last = place;
  const subject = place.q ?? place.session ?? place.prefix;
  document.title = subject ? `${subject} · Harkback` : "Harkback";
  byId("home").href = linkTo({});
  if (place.as_of !== before.as_of) tree.reload();
  tree.reveal(place.session ?? place.prefix);
  showMoment(place);
  showOptions(place);
  showHeading(place);
  showRecord(place, before, canWrite);
  showContent(place, before, canWrite);
  if (place.view === "recall" && before.view !== "recall" && !place.q) focusSearch();
  else if (hadFocus && isFocusLost()) byId("content").focus();
}

const isFocusLost = () =>
  document.activeElement === document.body || document.activeElement.closest("[hidden]");

function showHeading(place) {
  const { session, prefix, as_of } = place;
  [byId("browsing").hidden, byId("recalling").hidden] = [isRecall(place), !isRecall(place)];
  if (isRecall(place)) return summaryPane.clear();
  fill(byId("crumbs"), crumbs(place));
  byId("recall-here").href = linkTo({ view: "recall", prefix: session ?? prefix });
  redraw(byId("tabs"), tabs(place));
  summaryPane.show(fragment({ session, prefix, as_of }), (signal) => summary(place, signal));
}

async function showContent(place, before, canWrite) {
  const load = (signal) =>
    isRecall(place) ? results(place, signal) : listing(place, canWrite, signal);
  // With more hits, the list only grows, so it stays where it was scrolled to.
  const [key, scrollKey] = [{}, { k: undefined }].map((unheeded) =>
    fragment({ ...place, record: undefined, ...unheeded }),
  );
  markOpenRecord();
  const cards = () => byId("content").querySelectorAll(".card");
  const [wasOnMore, had] = [document.activeElement.dataset.key === "more", cards().length];
  if (!(await contentPane.show(key, load, scrollKey))) return;
  markOpenRecord();
  if (wasOnMore && place.k > (before.k ?? 0)) cards()[had]?.focus();
  const sought = cardOf(place.around);
  sought?.classList.add("sought");
  if (!sought || place.around === before.around) return;
  sought.scrollIntoView({ block: "center" });
  if (!currentPlace().record) sought.focus({ preventScroll: true });
}

function showRecord(place, before, canWrite) {
  const { record } = place;
  const hadFocus = byId("record").contains(document.activeElement);
  byId("record").hidden = !record;
  byId("close-record").href = linkWith({ record: undefined });
  if (record !== before.record) recordPane.clear();
  if (record) {
    recordPane.show(fragment(place), (signal) => recordPanel(place, canWrite, signal));
    if (record !== before.record) byId("record").focus();
  } else if (hadFocus) {
    (withKey(byId("content"), `record:${before.record}`) ?? byId("content")).focus();
  }
}

const cardOf = (id) => id && byId("content").querySelector(`[data-id="${CSS.escape(id)}"]`);

function markOpenRecord() {
  byId("content").querySelector(".open")?.classList.remove("open");
  cardOf(currentPlace().record)?.classList.add("open");
}
