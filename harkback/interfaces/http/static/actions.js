// Actions that write to the store, and the notices that report their results.

import { call } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { currentRoute, fragment } from "./route.js";

/** Call a write operation. On success, fire "changed" on the window, which reloads the page. */
export async function write(operation, fields) {
  requirePresent();
  const answer = await call(operation, fields);
  if (operation === "forget") removeFromRoute(fields.id);
  dispatchEvent(new Event("changed"));
  return answer;
}

/** After switching to the past, the old buttons stay on screen until it has loaded. */
export function requirePresent() {
  if (currentRoute().as_of) throw new Error("The past is read-only. Go back to now first.");
}

/** Remove a forgotten record from the route, and stay on the same page of the listing. */
function removeFromRoute(id) {
  const route = currentRoute();
  if (route.record === id) route.record = undefined;
  if (route.around) route.offset = (byId("content").querySelector("ol")?.start ?? 1) - 1;
  if (route.around === id) route.around = route.find = undefined;
  history.replaceState(null, "", fragment(route));
}

export function notify(text, ...buttons) {
  const close = element("button.quiet", { onclick: clearNotice }, "Close");
  fill(byId("notice"), element("span", null, text), buttons, close);
}

function offerUndo(text, act) {
  const undo = actionButton("button", "Undo", "undo", act);
  notify(text, undo);
  undo.focus();
}

/** Report a change, and offer the write that takes it back. */
export const notifyWithUndo = (text, operation, fields) =>
  offerUndo(text, async () => {
    await write(operation, fields);
    clearNotice();
    notify("Undone.");
  });

export function clearNotice() {
  if (byId("notice").contains(document.activeElement)) byId("content").focus();
  fill(byId("notice"));
}

/** Clear the notice on navigation, unless it is an error, which stays until it is dismissed. */
export function clearSuccessNotice() {
  if (!byId("notice").querySelector(".problem")) clearNotice();
}

export const notifyFailure = (text) => notify(element("span.problem", null, text));

/** Build a button that is disabled while its action runs, and reports any failure. */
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
    offerUndo("Forgotten, until it is restored.", () => restore({ id }));
  });

export const activityButton = ({ id }, isInactive) =>
  actionButton("button", isInactive ? "Activate" : "Deactivate", "activity", async () => {
    await write(isInactive ? "memories/activate" : "memories/deactivate", { id });
    notify(isInactive ? "Activated." : "Deactivated. Recall passes over it from now on.");
  });

export const pinButton = ({ id, details: { pinned } }) =>
  actionButton("button", pinned ? "Unpin" : "Pin", "pin", async () => {
    await write(pinned ? "memories/unpin" : "memories/pin", { id });
    notify(pinned ? "Unpinned." : "Pinned. It comes first in the profile.");
  });

export const revertButton = ({ id, stored_at }) =>
  actionButton("button.link", "Undo last change", "revert", async () => {
    await write("memories/revert", { id, if_stored_at: stored_at });
    notify("The earlier text is back, as a new version.");
  });
