// Recall: the search box, its options and the hits.

import { call } from "./api.js";
import { card } from "./cards.js";
import { announce, byId, element, onSubmit } from "./dom.js";
import { explanation } from "./explanation.js";
import { count, highlighted } from "./format.js";
import { findOf } from "./matches.js";
import { emptyState, STORE_TIME } from "./pane.js";
import { currentRoute, go, linkTo, linkWith } from "./route.js";
import { withCall } from "./tool-calls.js";

const MORE_HITS = 20;
const MOST_HITS = 1000;
const WHOLE_TEXT_CHARACTERS = 600;

const [search, options] = [byId("search"), byId("options")];
let shownQuery = null;

export const isRecall = (route) => route.view === "recall" || route.q !== undefined;

export const focusSearch = () => {
  search.elements.q.focus();
  search.elements.q.select();
};

/** Set up the search forms. `again` repeats the recall that is already in the route. */
export function setUpRecall(again) {
  const submit = () => {
    const { mode, prefix, kind } = options.elements;
    const q = search.elements.q.value.trim();
    const link = linkTo({
      view: q ? undefined : "recall",
      q,
      mode: mode.value === "hybrid" ? undefined : mode.value,
      prefix: prefix.value.trim().replace(/\/$/, ""),
      kind: kind.value,
    });
    if (link === linkWith({ record: undefined, find: undefined })) again();
    else go(link);
  };
  onSubmit(search, submit);
  onSubmit(options, submit).addEventListener("change", submit);
}

/** Fill in the options. Outside a recall they are hidden, so they are reset to filter nothing. */
export function showOptions(route) {
  const { q = "", mode = "hybrid", prefix = "", kind = "" } = isRecall(route) ? route : {};
  const query = JSON.stringify([q, mode, prefix, kind]);
  if (query === shownQuery) return; // Leave alone what is being typed.
  shownQuery = query;
  search.elements.q.value = q;
  for (const [name, value] of Object.entries({ mode, prefix, kind })) {
    options.elements[name].value = value;
  }
}

export async function results({ q, mode, prefix, kind, as_of, k = MORE_HITS }, signal) {
  if (!q) return emptyState("Ask as the agent would", "Type a question or a few words above.");
  const fields = { query: q, mode, prefix, kind, as_of, k, explain: true, highlight: true };
  const { hits, notes } = await call("recall", fields, signal);
  const noted = notes.map((note) => element("p.note", { role: "note" }, note));
  if (!hits.length) return [noted, nothingFound()];
  const named = await Promise.all(hits.map((hit) => withCall(hit, as_of, signal)));
  announce(count(hits.length, "hit"));
  const deeper = () => go(linkWith({ k: Math.min(k + MORE_HITS, MOST_HITS) }));
  const more = element("button", { onclick: deeper, "data-key": "more" }, "More hits");
  return [
    noted,
    element("ol.cards.hits", { "aria-label": "Hits" }, named.map(hitCard)),
    hits.length === k && k < MOST_HITS && element("p.end", null, more),
  ];
}

function hitCard(hit) {
  // A snippet covers all searched text, so it can show a match in a title or a tool call.
  const showsMatch = hit.matches.length > 0 || hit.snippet_matches.length === 0;
  const body =
    hit.text && hit.text.length <= WHOLE_TEXT_CHARACTERS && showsMatch
      ? highlighted(hit.text, hit.matches)
      : highlighted(hit.snippet, hit.snippet_matches);
  return card(hit, { body, footer: explanation(hit), withSession: true, find: findOf(hit) });
}

function nothingFound() {
  const { q, mode, prefix, kind, as_of } = currentRoute();
  const widest = element("a", { href: linkTo({ q }) }, "Search everything, in hybrid mode");
  const advice = mode || prefix || kind ? widest : "Try other words";
  return emptyState("Nothing found", advice, ". ", as_of && STORE_TIME);
}
