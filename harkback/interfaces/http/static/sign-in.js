// Sign in: find out what the token allows, and ask for one if the server requires it.

import { callWith, token } from "./api.js";
import { byId, onSubmit } from "./dom.js";

const [screen, form, retry] = ["sign-in-page", "sign-in", "sign-in-retry"].map(byId);
let attempts = 0;
let onSignedIn;

/** `callback` gets the response of `whoami` after each successful sign-in. */
export function setUpSignIn(callback) {
  onSignedIn = callback;
  retry.addEventListener("click", () => signIn());
  onSubmit(form, (inputs) => signIn(inputs.token.value.trim()));
}

/** Try the token that was `typed`, or else the stored one, or else none. */
export async function signIn(typed, problem = "") {
  // A header can hold only these characters. With others, fetch fails as if the server were down.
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
    screen.hidden = true;
    onSignedIn(access);
  } else if (typed) {
    show(error.message);
  } else if (error.status !== 401) {
    show(error.message, { canSignIn: false });
  } else if (secret) {
    if (secret === token.get()) token.drop();
    await signIn(undefined, "The last token is no longer valid.");
  } else {
    show(problem);
  }
}

function show(problem, { canSignIn = true } = {}) {
  byId("sign-in-problem").textContent = problem;
  [screen.hidden, form.hidden, retry.hidden] = [false, !canSignIn, canSignIn];
  (canSignIn ? form.elements.token : retry).focus();
}
