// Writes to the store, and the notice that says what became of each.

import { call } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { currentPlace, fragment } from "./place.js";

/** When it succeeds the window hears "changed", and loads the page again. */
export async function write(operation, fields) {
  // A control of the present stays on the screen until the past has loaded.
  if (currentPlace().as_of) throw new Error("The past is read-only. Go back to now first.");
  const answer = await call(operation, fields);
  if (operation === "forget") leave(fields.id);
  dispatchEvent(new Event("changed"));
  return answer;
}

/** Take a record that is gone out of the address, and stay on the same page of its listing. */
function leave(id) {
  const place = currentPlace();
  if (place.record === id) place.record = undefined;
  if (place.around) {
    place.around = undefined;
    place.offset = (byId("content").querySelector("ol")?.start ?? 1) - 1;
  }
  history.replaceState(null, "", fragment(place));
}

export function notify(text, ...buttons) {
  const dismiss = element("button.quiet", { onclick: clearNotice }, "Dismiss");
  fill(byId("notice"), element("span", null, text), buttons, dismiss);
}

export function clearNotice() {
  if (byId("notice").contains(document.activeElement)) byId("content").focus();
  fill(byId("notice"));
}

/** News of a change would seem to be about the next page too. A failure waits to be dismissed. */
export function retireNotice() {
  if (!byId("notice").querySelector(".problem")) clearNotice();
}

export const notifyFailure = (text) => notify(element("span.problem", null, text));

/** It acts once at a time, and reports its failure. */
export function actionButton(selector, label, key, act) {
  const button = element(selector, { "data-key": key }, label);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    try {
      await act();
    } catch (error) {
      notifyFailure(`${label} failed. ${error.message}`);
    } finally {
      button.ariaDisabled = null;
    }
  });
  return button;
}

async function restore(target) {
  const { records, notes } = await write("restore", target);
  clearNotice();
  notify([records ? "Restored." : "It was restored already.", ...notes].join(" "));
}

export const restoreButton = ({ id }) =>
  actionButton("button", "Restore", `restore:${id}`, () => restore({ id }));

export const forgetButton = ({ id }) =>
  actionButton("button.danger", "Forget", "forget", async () => {
    await write("forget", { id });
    const undo = actionButton("button", "Undo", "undo", () => restore({ id }));
    notify("Forgotten, until it is restored.", undo);
    undo.focus();
  });

export const activityButton = ({ id }, isInactive) =>
  actionButton("button", isInactive ? "Activate" : "Deactivate", "activity", async () => {
    await write(isInactive ? "memories/activate" : "memories/deactivate", { id });
    notify(isInactive ? "Activated." : "Deactivated. Recall passes over it from now on.");
  });
