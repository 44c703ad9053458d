// The bar above a listing that moves between its pages.

import { announce, element, onSubmit } from "./dom.js";
import { number } from "./format.js";
import { go, linkWith } from "./place.js";

export const PAGE = 50;

export const linkToPage = (offset) => linkWith({ offset, around: undefined, record: undefined });

/** `total` is null for a listing that only knows whether more follows. */
export function pager({ offset, shown, next, total = null }) {
  if (offset === 0 && next === null) return null;
  const range = `${number(offset + 1)}–${number(offset + shown)}`;
  const position = total === null ? range : `${range} of ${number(total)}`;
  announce(position);
  return element(
    "nav.pager",
    { "aria-label": "Pages" },
    element("span.position", null, position),
    total > 4 * PAGE && jump(total),
    step("First", offset > 0 ? 0 : null),
    step("Previous", offset > 0 ? Math.max(offset - PAGE, 0) : null),
    step("Next", next),
    total !== null && step("Last", next === null ? null : Math.max(total - PAGE, next)),
  );
}

// One that leads nowhere stays focusable, so that reaching the last page does not lose the focus.
function step(label, offset) {
  const onclick = () => offset === null || go(linkToPage(offset));
  const attributes = { "data-key": label, "aria-disabled": offset === null && "true", onclick };
  return element("button.quiet", attributes, label);
}

function jump(total) {
  const input = element("input", {
    name: "number",
    type: "number",
    min: 1,
    max: total,
    required: true,
    placeholder: "Go to no.",
    "aria-label": "Go to message number",
    "data-key": "jump",
  });
  return onSubmit(element("form", null, input), () => go(linkToPage(input.valueAsNumber - 1)));
}
