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
  const { sessions: found } = await sessionsLike(text, as_of);
  const isExact = (session) =>
    folded(sessionLabel(session)) === folded(text) ||
    folded(session.name).endsWith(`/${folded(text)}`);
  const exact = found.filter(isExact);
  const best = exact.length ? exact : found;
  return best.length === 1 ? linkToSession(best[0]) : linkTo({ like: text });
}

export const linkToSession = ({ name, messages }) =>
  linkTo({ session: name, view: messages ? undefined : "memories" });

/** The best sessions for these words, with notes if there may be more. */
export async function sessionsLike(query, as_of, signal) {
  const fields = { query, as_of, mode: "keyword", k: MOST_SESSIONS + 1 };
  const { sessions, notes } = await call("sessions/search", fields, signal);
  const cut = `More sessions match than these ${MOST_SESSIONS}. Type more words to narrow them.`;
  return {
    sessions: sessions.slice(0, MOST_SESSIONS).map(({ session }) => session),
    notes: sessions.length > MOST_SESSIONS ? [cut] : notes,
  };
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
