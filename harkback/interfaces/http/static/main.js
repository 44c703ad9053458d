// Wire the page's fixed controls and keys, then ask to be let in.

import { token } from "./api.js";
import { retireNotice } from "./changes.js";
import { byId, onSubmit } from "./dom.js";
import { knock, wireDoor } from "./door.js";
import { dropDrafts } from "./editor.js";
import { wireMoment } from "./moment.js";
import * as page from "./page.js";
import { currentPlace, go, linkTo, linkWith, takeLaunchSecret } from "./place.js";
import { focusSearch, wireRecall } from "./recall.js";

function start() {
  const secret = takeLaunchSecret();
  if (secret) token.keepLaunched(secret);
  page.close();
  knock();
}

/** In a narrow window the tree takes the place of the rest, while it is asked for. */
function showTree(wanted) {
  const button = byId("show-tree");
  if (String(wanted) === button.ariaExpanded) return;
  button.ariaExpanded = wanted;
  (wanted ? byId("tree").querySelector('[tabindex="0"]') : byId("content")).focus();
}

function onKey(event) {
  if (!page.isOpen() || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, textarea, select, [popover]")) return;
  if (event.key === "/") {
    event.preventDefault();
    focusSearch();
  } else if (event.key === "Escape") {
    showTree(false);
    if (currentPlace().record) go(linkWith({ record: undefined }));
  }
}

const onClick = (id, handle) => byId(id).addEventListener("click", handle);

onClick("skip", () => byId(currentPlace().record ? "record" : "content").focus());
onClick("refresh", page.refresh);
onClick("show-tree", () => showTree(byId("show-tree").ariaExpanded === "false"));
onClick("sign-out", () => {
  token.drop();
  dropDrafts();
  start();
});
onSubmit(byId("go-to"), ({ prefix }) => {
  go(linkTo({ prefix: prefix.value.trim().replace(/^\/|\/$/g, "") }));
  byId("go-to").reset();
  showTree(false);
  byId("content").focus();
});
byId("tree").addEventListener("chosen", () => showTree(false));
wireMoment();
wireRecall(page.refresh);
wireDoor((access) => {
  byId("sign-out").hidden = !token.wasTyped();
  page.open(access);
});

addEventListener("keydown", onKey);
addEventListener("changed", page.refresh);
addEventListener("unauthorized", () => page.isOpen() && start());
addEventListener("hashchange", () => {
  if (/[#&]launch=/.test(location.hash)) return start();
  showTree(false);
  retireNotice();
  page.show();
});
start();
