// All that the page shows follows from its URL's fragment, so bookmarks and Back just work.

const FIELDS = [
  ...["session", "prefix", "view", "offset", "around"],
  ...["q", "mode", "kind", "k"],
  ...["record", "as_of"],
];

export function currentPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  const place = Object.fromEntries(FIELDS.map((name) => [name, given.get(name) || undefined]));
  for (const name of ["offset", "k"]) {
    place[name] = /^\d{1,9}$/.test(place[name]) ? Number(place[name]) : undefined;
  }
  return { ...place, as_of: place.as_of && withZone(place.as_of) };
}

/** As the library reads it: a date means its end, and a time without a zone is UTC. */
function withZone(moment) {
  if (/^\d{4}-\d\d-\d\d$/.test(moment)) return `${moment}T23:59:59.999999Z`;
  return /[T ][\d:.]+$/.test(moment) ? `${moment}Z` : moment;
}

/** A link to another page, at the same moment as this one. */
export const linkTo = (fields) => fragment({ as_of: currentPlace().as_of, ...fields });

/** A link to this page, with some fields changed. */
export const linkWith = (changes) => fragment({ ...currentPlace(), ...changes });

export function go(link) {
  location.hash = link;
}

export function fragment(place) {
  const pairs = FIELDS.filter((name) => place[name]).map((name) => [name, place[name]]);
  return `#${new URLSearchParams(pairs)}`.replaceAll("%2F", "/").replaceAll("%3A", ":");
}

/** Where a record is seen among its neighbours. */
export function linkToHome({ id, kind, session }) {
  if (kind === "message") return linkTo({ session, around: id });
  const view = { memory: "memories", file: "files" }[kind] ?? "activity";
  return linkTo({ session, view, record: id });
}

/** Take the secret of `harkback ui` out of the address, so that no bookmark holds it. */
export function takeLaunchSecret() {
  const secret = new URLSearchParams(location.hash.slice(1)).get("launch");
  if (secret) history.replaceState(null, "", linkWith({}));
  return secret;
}
