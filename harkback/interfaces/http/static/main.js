// Wire the page's fixed controls and keys, then ask to be let in.

import { token } from "./api.js";
import { retireNotice } from "./changes.js";
import { byId, onSubmit } from "./dom.js";
import { knock, wireDoor } from "./door.js";
import { dropDrafts } from "./editor.js";
import { onKey, showTree } from "./keys.js";
import { wireMoment } from "./moment.js";
import * as page from "./page.js";
import { currentPlace, go, linkTo, takeLaunchSecret } from "./place.js";
import { wireRecall } from "./recall.js";

function start() {
  const secret = takeLaunchSecret();
  if (secret) token.keepLaunched(secret);
  page.close();
  knock();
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
