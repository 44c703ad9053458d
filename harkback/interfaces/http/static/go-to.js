// "Go to": find a session or a prefix by its name, or a session by what the page calls it.

import { call } from "./api.js";
import { sessionLabel } from "./format.js";
import { currentRoute, linkTo } from "./route.js";

const MOST_SESSIONS = 50;

/** Return a link to what was typed or, if that is not one place, to a list of the candidates. */
export async function destination(typed) {
  const [text, { as_of }] = [typed.trim(), currentRoute()];
  const prefix = text.replace(/^\/|\/$/g, "");
  if (!prefix || (await holdsSessions(prefix, as_of))) return linkTo({ prefix });
  const found = await sessionsLike(text, as_of);
  const exact = found.filter((session) => folded(sessionLabel(session)) === folded(text));
  const best = exact.length ? exact : found;
  return best.length === 1 ? linkToSession(best[0]) : linkTo({ like: text });
}

export const linkToSession = ({ name, messages }) =>
  linkTo({ session: name, view: messages ? undefined : "memories" });

/** The sessions with these words, first those that have them all in their title. */
export async function sessionsLike(query, as_of, signal) {
  const fields = { query, as_of, mode: "keyword", k: MOST_SESSIONS };
  const { sessions } = await call("sessions/search", fields, signal);
  return sessions.map(({ session }) => session);
}

async function holdsSessions(prefix, as_of) {
  try {
    return (await call("sessions/count", { prefix, as_of })).sessions > 0;
  } catch (error) {
    if (error.status === 403 || error.status === 422) return false; // It may still be a title.
    throw error;
  }
}

const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
