// Choosing the moment of store time that the whole page shows.

import { byId, fill, onSubmit } from "./dom.js";
import { exactTime } from "./format.js";
import { currentPlace, go, linkWith } from "./place.js";

// A page number, or a message to open at, belongs to one moment.
const linkAt = (as_of) => linkWith({ as_of, offset: undefined, around: undefined });

export function wireMoment() {
  const form = byId("moment");
  form.addEventListener("beforetoggle", ({ newState }) => {
    if (newState !== "open") return;
    const date = new Date(Date.parse(currentPlace().as_of) || Date.now());
    const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
    form.elements.moment.value = local.toISOString().slice(0, 19);
  });
  onSubmit(form, ({ moment }) => {
    form.hidePopover();
    // The end of that second, so that a version is there at the time that it is shown with.
    go(linkAt(new Date(moment.value).toISOString().replace(".000Z", ".999999Z")));
  });
}

export function showMoment({ as_of }) {
  if (!as_of && byId("past").contains(document.activeElement)) byId("choose-moment").focus();
  byId("past").hidden = !as_of;
  byId("present").href = linkAt(undefined);
  fill(byId("past-moment"), as_of && exactTime(as_of));
}
