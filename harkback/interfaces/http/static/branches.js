// What each row of the session tree says, and where it leads.

import { count, number } from "./format.js";

export function branchRow({ name, title, children, sessions, messages, memories, records }) {
  const row = { key: `branch:${name}`, label: title ?? name.split("/").at(-1), records };
  const held = count(records, "record");
  if (children) {
    const hint = `${name}: ${held} in ${count(sessions, "session")}`;
    return { ...row, hint, opens: name, to: { prefix: name } };
  }
  const view = !messages && memories ? "memories" : undefined;
  return { ...row, hint: `${name}: ${held}`, to: { session: name, view } };
}

/** A branch stands for all that is under it, so a session that has others below needs a row too. */
export const ownRow = ({ name }) => ({
  key: `own:${name}`,
  label: "This session",
  hint: name,
  to: { session: name },
});

export function moreRow({ children, total, loading, problem }) {
  if (loading) return { label: "Loading…" };
  if (problem) return { label: "Not loaded. Try again", hint: problem };
  return { label: `Show more (${number(total - children.length)} left)` };
}

/** The row of a place. If that is closed away, or not loaded yet, the nearest one above it. */
export function rowOf(rows, { session, prefix }) {
  const name = session ?? prefix;
  const named = rows.filter(({ to }) => to && (to.session ?? to.prefix) === name);
  const exact = session ? named.at(-1) : named[0];
  return exact ?? rows.findLast(({ opens }) => opens && name.startsWith(`${opens}/`));
}
