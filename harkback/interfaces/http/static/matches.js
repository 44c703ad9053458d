// Carry a hit's match through a link, so that the record can be shown at that place.
//
// The route's `find` is "id start stop word word…". It gives the passage by its position, to keep
// stored text out of the browser's history.

import { currentRoute } from "./route.js";

const MOST_WORDS = 20;
const LONGEST_WORD = 40;
// A letter or digit of the scripts that put spaces between words. Thai is the first that does not.
const SPACED = "[0-9A-Za-z\\u00c0-\\u0dff]";
const EDGE = `(?:(?<!${SPACED})|(?!${SPACED}))`;

/** The value of `find` for a hit. Its spans count code points, and the passage UTF-16 units. */
export function findOf({ id, text, matches, snippet, snippet_matches }) {
  const words = [...wordsAt(snippet, snippet_matches), ...wordsAt(text, matches)];
  const kept = [...new Set(words)].filter((word) => word.length <= LONGEST_WORD);
  const passage = snippet.replace(/^…|…$/g, "");
  // A snippet can also come from a title or a tool call.
  const start = passage === text ? -1 : text.indexOf(passage);
  const span = start < 0 ? [0, 0] : [start, start + passage.length];
  return [id, ...span, ...kept.slice(0, MOST_WORDS)].join(" ");
}

function wordsAt(text, spans) {
  const points = Array.from(text.slice(0, 2 * (spans.at(-1)?.[1] ?? 0)));
  return spans.map(([start, stop]) => points.slice(start, stop).join(""));
}

/** What to mark in a record's text and in its tool calls, if the route seeks a match in it. */
export function soughtIn(record) {
  const [id, from, to, ...given] = currentRoute().find?.split(" ") ?? [];
  if (id !== record.id) return {};
  const words = given.filter(Boolean).sort((a, b) => b.length - a.length);
  const [start, stop] = [Number(from), Number(to)];
  if (!words.length) return { inText: start < stop ? passage(start, stop) : undefined };
  if (!(start < stop)) return { inText: anyOf(words), inCalls: anyOf(words) };
  return { inText: anyOf(words, start), inCalls: { ...anyOf(words), targetIn: () => -1 } };
}

/** A hit by meaning alone has no words to mark. */
const passage = (start, stop) => ({
  targetIn: () => start,
  spansIn: (_, from, to) => [[Math.max(start, from), Math.min(stop, to)]],
});

function anyOf(words, start) {
  const offsetOf = (text, from, ...some) => {
    const pattern = Object.assign(patternFor(some), { lastIndex: from });
    return pattern.exec(text)?.index ?? -1;
  };
  return {
    // With no passage to go by, no place has all the words before the last of them first appears.
    targetIn: (text) =>
      start === undefined
        ? Math.max(...words.map((word) => offsetOf(text, 0, word)))
        : offsetOf(text, start, ...words),
    spansIn: (text, from, to) =>
      [...text.slice(from, to).matchAll(patternFor(words))].map(({ 0: word, index }) => [
        from + index,
        from + index + word.length,
      ]),
  };
}

function patternFor(words) {
  const literal = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  // In the JSON of a tool call, a word can follow an escaped line break.
  return new RegExp(`(?:${EDGE}|(?<=\\\\[nrt]))(?:${words.map(literal).join("|")})${EDGE}`, "giu");
}
