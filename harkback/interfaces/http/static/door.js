// Getting in: find out what the token may do, and ask for one if the server wants it.

import { callWith, token } from "./api.js";
import { byId, onSubmit } from "./dom.js";

const [door, form, retry] = ["door", "sign-in", "door-retry"].map(byId);
let attempts = 0;
let enter;

/** `onEntry` gets the answer of `whoami`, each time that somebody is let in. */
export function wireDoor(onEntry) {
  enter = onEntry;
  retry.addEventListener("click", () => knock());
  onSubmit(form, (inputs) => knock(inputs.token.value.trim()));
}

/** Try the token that was `typed`, or else the one that is kept, or else none. */
export async function knock(typed, problem = "") {
  // No header can carry anything else, and fetch would fail as if the server were down.
  if (typed !== undefined && !/^[!-~]+$/.test(typed)) {
    return show("That is not a token. Paste it exactly as it was printed.");
  }
  const [attempt, secret] = [++attempts, typed ?? token.get()];
  const [access, error] = await callWith(secret, "whoami", {}).then(
    (answer) => [answer, null],
    (failure) => [null, failure],
  );
  if (attempt !== attempts) return;
  if (access) {
    if (typed) token.keepTyped(typed);
    form.reset();
    door.hidden = true;
    enter(access);
  } else if (typed) {
    show(error.message);
  } else if (error.status !== 401) {
    show(error.message, { canSignIn: false });
  } else if (secret) {
    if (secret === token.get()) token.drop();
    await knock(undefined, "The last token is no longer valid.");
  } else {
    show(problem);
  }
}

function show(problem, { canSignIn = true } = {}) {
  byId("door-problem").textContent = problem;
  [door.hidden, form.hidden, retry.hidden] = [false, !canSignIn, canSignIn];
  (canSignIn ? form.elements.token : retry).focus();
}
