// The keys that work anywhere outside a field, and moving the focus between the page's parts.

import { byId, withKey } from "./dom.js";
import { isOpen } from "./page.js";
import { currentPlace, go, linkWith } from "./place.js";
import { focusSearch } from "./recall.js";

const content = byId("content");

const ACTIONS = {
  "/": focusSearch,
  "?": () => byId("keys").showPopover(),
  t: focusTree,
  j: () => step(1),
  k: () => step(-1),
  n: () => (withKey(content, "Next") ?? withKey(content, "more"))?.click(),
  p: () => withKey(content, "Previous")?.click(),
  Escape() {
    showTree(false);
    closeRecord();
  },
};

export function onKey(event) {
  if (!isOpen() || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
}

function actionOf({ key, target }) {
  if (document.querySelector(":popover-open")) return null; // Escape is the browser's to close it.
  if (target.closest("#search")) return key === "ArrowDown" && ACTIONS.j;
  return !target.closest("input:not([type=radio]), textarea, select") && ACTIONS[key];
}

/** In a narrow window the tree takes the place of the rest, while it is asked for. */
export function showTree(wanted) {
  const button = byId("show-tree");
  if (String(wanted) === button.ariaExpanded) return;
  button.ariaExpanded = wanted;
  (wanted ? treeStop() : content).focus();
}

const treeStop = () => byId("tree").querySelector('[tabindex="0"]');

function focusTree() {
  if (byId("show-tree").checkVisibility()) {
    showTree(true);
  } else if (!byId("tree").checkVisibility()) {
    byId("record").hidden = true; // At once, since it is what leaves the tree no room.
    closeRecord();
  }
  treeStop().focus();
}

function closeRecord() {
  if (currentPlace().record) go(linkWith({ record: undefined }));
}

/** From the record that has the focus or is open; failing that, to the first one in view. */
function step(by) {
  const items = [...content.querySelectorAll(".cards > li")];
  const from = document.activeElement.closest(".cards > li") ?? content.querySelector(".open");
  const { top } = content.getBoundingClientRect();
  const item = from
    ? items[items.indexOf(from) + by]
    : items.find((each) => each.getBoundingClientRect().top >= top) ?? items.at(-1);
  if (!items.length) content.focus(); // So that the arrow still leads out of the recall box.
  if (!item) return;
  (item.querySelector("[data-key], a.session") ?? item).focus({ preventScroll: true });
  item.scrollIntoView({ block: "nearest" });
}
