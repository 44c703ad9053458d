// The entry point. It sets up the keyboard shortcuts and fixed controls, then signs in.

import { clearSuccessNotice, notifyFailure } from "./actions.js";
import { token } from "./api.js";
import { byId, onSubmit, withKey } from "./dom.js";
import { dropDrafts } from "./editor.js";
import { destination } from "./go-to.js";
import { setUpAsOf } from "./heading.js";
import * as page from "./page.js";
import { focusSearch, setUpRecall } from "./recall.js";
import { currentRoute, go, linkWith, takeLaunchSecret } from "./route.js";
import { signIn, setUpSignIn } from "./sign-in.js";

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

function onKey(event) {
  if (!page.isOpen() || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
}

function actionOf({ key, target }) {
  if (document.querySelector(":popover-open")) return null; // The browser closes it on Escape.
  if (target.closest("#search")) return key === "ArrowDown" && ACTIONS.j;
  return !target.closest("input:not([type=radio]), textarea, select") && ACTIONS[key];
}

/** Show or hide the tree in a narrow window, where it covers the rest of the page. */
function showTree(wanted) {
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
    byId("record").hidden = true; // Hide it at once, to make room for the tree.
    closeRecord();
  }
  treeStop().focus();
}

function closeRecord() {
  if (currentRoute().record) go(linkWith({ record: undefined }));
}

/** Move the focus on from the focused or open record, or else to the first record in view. */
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

async function goTo({ place }) {
  const [form, typed, from] = [byId("go-to"), place.value, location.hash];
  form.ariaBusy = "true";
  const link = await destination(typed).catch((error) => {
    if (page.isOpen()) notifyFailure(`Go to failed. ${error.message}`);
  });
  form.ariaBusy = null;
  const hasMovedOn = place.value !== typed || location.hash !== from;
  if (!link || hasMovedOn) return;
  form.reset();
  go(link);
  page.show();
  showTree(false);
  content.focus();
}

function start() {
  const secret = takeLaunchSecret();
  if (secret) token.keepLaunched(secret);
  page.close();
  signIn();
}

const onClick = (id, handle) => byId(id).addEventListener("click", handle);

onClick("skip", () => byId(currentRoute().record ? "record" : "content").focus());
onClick("refresh", page.refresh);
onClick("show-tree", () => showTree(byId("show-tree").ariaExpanded === "false"));
onClick("sign-out", () => {
  token.drop();
  dropDrafts();
  history.replaceState(null, "", location.pathname);
  start();
});
onSubmit(byId("go-to"), goTo);
byId("tree").addEventListener("chosen", () => showTree(false));
setUpAsOf();
setUpRecall(page.refresh);
setUpSignIn((access) => {
  byId("sign-out").hidden = !token.wasTyped();
  page.open(access);
});

addEventListener("keydown", onKey);
addEventListener("changed", page.refresh);
addEventListener("unauthorized", () => page.isOpen() && start());
addEventListener("hashchange", () => {
  if (/[#&]launch=/.test(location.hash)) return start();
  showTree(false);
  clearSuccessNotice();
  page.show();
});
start();
