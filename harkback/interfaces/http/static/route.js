// The route: the URL's fragment, which determines all that the page shows, so bookmarks work.

const FIELDS = [
  ...["session", "prefix", "view", "like", "offset", "around"],
  ...["q", "mode", "kind", "k"],
  ...["author", "tokens"],
  ...["record", "find", "as_of"],
];

export function currentRoute() {
  const given = new URLSearchParams(location.hash.slice(1));
  const route = Object.fromEntries(FIELDS.map((name) => [name, given.get(name) || undefined]));
  for (const name of ["offset", "k", "tokens"]) {
    route[name] = /^\d{1,9}$/.test(route[name]) ? Number(route[name]) : undefined;
  }
  return { ...route, as_of: route.as_of && withZone(route.as_of) };
}

/** Complete a time as the library does: a date means its end, and the default zone is UTC. */
function withZone(moment) {
  if (/^\d{4}-\d\d-\d\d$/.test(moment)) return `${moment}T23:59:59.999999Z`;
  return /[T ][\d:.]+$/.test(moment) ? `${moment}Z` : moment;
}

/** A link to another page, with the same `as_of` as this one. */
export const linkTo = (fields) => fragment({ as_of: currentRoute().as_of, ...fields });

/** A link to this page, with some fields changed. */
export const linkWith = (changes) => fragment({ ...currentRoute(), ...changes });

export function go(link) {
  location.hash = link;
}

export function fragment(route) {
  const pairs = FIELDS.filter((name) => route[name]).map((name) => [name, route[name]]);
  return `#${new URLSearchParams(pairs)}`.replaceAll("%2F", "/").replaceAll("%3A", ":");
}

/** A link to a record's position in its session, and to the match in it that `find` gives. */
export function linkInSession({ id, kind, session }, find) {
  if (kind === "message") return linkTo({ session, around: id, find });
  const view = { memory: "memories", file: "files" }[kind] ?? "activity";
  return linkTo({ session, view, around: id, record: id, find });
}

/** Remove the secret of `harkback ui` from the URL and return it, so that no bookmark holds it. */
export function takeLaunchSecret() {
  const secret = new URLSearchParams(location.hash.slice(1)).get("launch");
  if (secret) history.replaceState(null, "", linkWith({}));
  return secret;
}
