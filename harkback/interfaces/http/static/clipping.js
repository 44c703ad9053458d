// A text of which only a part is shown, since a record can hold millions of characters.

import { element, fill } from "./dom.js";
import { boundary, number } from "./format.js";

const MORE_CHARACTERS = 50_000;
const LEAD_CHARACTERS = 200;

/**
 * Show the start of a text, or the part with the match that is `sought`, with buttons for more.
 * As on a <details>, the element's `open` tells and sets what the reader has unfolded.
 */
export function clipped(text, length, { code = false, sought } = {}) {
  const body = element(code ? "div.text.code" : "div.text", { tabindex: -1 });
  const button = (onclick) => element("button.link", { type: "button", onclick });
  // A remainder that is small beside the step is not worth a button.
  const back = (from, by) => (from <= by * 1.2 ? 0 : boundary(text, from - by));
  const on = (from, by) =>
    text.length - from <= by * 1.2 ? text.length : boundary(text, from + by);
  const earlier = button(() => unfold([back(start, MORE_CHARACTERS), stop]));
  const more = button(() => unfold([start, on(stop, MORE_CHARACTERS)]));
  const target = sought?.targetIn(text) ?? -1;
  let [start, stop, unfolded] = [0, 0, false];

  function show(from, to) {
    [start, stop] = [from, Math.min(to, text.length)];
    fill(body, sought ? marked() : text.slice(start, stop));
    body.classList.toggle("cut-before", start > 0);
    body.classList.toggle("cut", stop < text.length);
    label(earlier, start, `Show earlier (${number(start)} characters before)`);
    label(more, text.length - stop, `Show more (${number(text.length - stop)} characters left)`);
  }

  function label(control, left, words) {
    if (!left && document.activeElement === control) body.focus({ preventScroll: true });
    control.textContent = words;
    control.hidden = !left;
  }

  function marked() {
    const spans = sought.spansIn(text, start, stop);
    const parts = spans.map(([from, to], index) => [
      text.slice(spans[index - 1]?.[1] ?? start, from),
      element("mark", { "data-target": from <= target && target < to }, text.slice(from, to)),
    ]);
    return [parts, text.slice(spans.at(-1)?.[1] ?? start, stop)];
  }

  function unfold(range) {
    show(...(unfolded = range));
  }

  // The text may have changed since, or be cut around another match.
  const restore = ([from, to]) => unfold([Math.min(from, start), Math.max(to, stop)]);

  show(target < length / 2 ? 0 : back(target, LEAD_CHARACTERS), on(Math.max(target, 0), length));
  const node = element("div.clipped", null, !earlier.hidden && earlier, body, !more.hidden && more);
  return Object.defineProperty(node, "open", { get: () => unfolded, set: restore });
}
