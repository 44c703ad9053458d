// Show every change between two texts, word by word, without the long stretches that are the same.

import { element } from "./dom.js";
import { boundary, number, opening } from "./format.js";

const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const WORD = new RegExp(String.raw`${UNSPACED}\p{M}*|[\p{L}\p{M}\p{N}]{1,40}|.`, "gsu");
const SENTENCE = /[^\n.。]+|./gsu;
const MOST_STEPS = 1_000_000;
const MOST_CHANGES = 2000;
const CONTEXT_CHARACTERS = 60;
const FIRST_CHARACTERS = 1000;
const MORE_CHARACTERS = 50_000;

export function difference(before, after) {
  const parts = compared(before, after, WORD) ??
    compared(before, after, SENTENCE) ?? [{ gone: before, added: after, same: "" }];
  const shown = parts.map(({ gone, added, same }, index) => [
    gone && changed("del", gone),
    gone && added && " ",
    added && changed("ins", added),
    context(same, Boolean(gone || added), index < parts.length - 1),
  ]);
  return element("div.text", null, shown);
}

/** Return each change with the text that follows it unchanged, or null if that costs too much. */
function compared(before, after, unit) {
  const [old, fresh] = [before, after].map((text) => text.match(unit) ?? []);
  const tail = [];
  while (old.length && old.at(-1) === fresh.at(-1)) {
    tail.push(old.pop());
    fresh.pop();
  }
  // An added last sentence keeps its own full stop.
  if (/^[.!?。]/.test(tail.at(-1))) {
    old.push(tail.at(-1));
    fresh.push(tail.pop());
  }
  const runs = commonRuns(old, fresh);
  if (!runs || runs.length > MOST_CHANGES) return null;
  const parts = [];
  let [i, j] = [0, 0];
  for (const [inOld, inFresh, length] of [...runs, [old.length, fresh.length, 0]]) {
    const [gone, added] = [old.slice(i, inOld).join(""), fresh.slice(j, inFresh).join("")];
    [i, j] = [inOld + length, inFresh + length];
    const same = (length ? old.slice(inOld, i) : tail.reverse()).join("");
    const last = parts.at(-1);
    // A rewritten phrase reads better whole than cut at each space that happens to match.
    if (last && (last.gone || gone) && (last.added || added) && /^\s+$/.test(last.same)) {
      last.gone += last.same + gone;
      last.added += last.same + added;
      last.same = same;
    } else if (gone || added || same) parts.push({ gone, added, same });
  }
  return parts;
}

/**
 * Return a longest common subsequence as runs of [start in a, start in b, length], or null after
 * too many steps. This is Wu, Manber, Myers and Miller's O(NP) method: a long insertion is cheap.
 */
function commonRuns(a, b) {
  if (a.length > b.length) return commonRuns(b, a)?.map(([j, i, length]) => [i, j, length]);
  const goal = b.length - a.length;
  // For each diagonal j - i, the furthest j that has been reached, and the runs on the way there.
  const reach = new Int32Array(a.length + b.length + 3).fill(-1);
  const [paths, zero] = [new Array(reach.length), a.length + 1];
  let steps = MOST_STEPS + 2 * b.length;
  const extend = (diagonal) => {
    const at = zero + diagonal;
    const start = Math.max(reach[at - 1] + 1, reach[at + 1]);
    const earlier = paths[start === reach[at + 1] ? at + 1 : at - 1];
    let j = start;
    while (j < b.length && a[j - diagonal] === b[j]) j++;
    reach[at] = j;
    paths[at] = j > start ? { run: [start - diagonal, start, j - start], earlier } : earlier;
    steps -= 1 + j - start;
  };
  for (let dropped = 0; reach[zero + goal] < b.length; dropped++) {
    for (let k = -dropped; k < goal && steps > 0; k++) extend(k);
    for (let k = goal + dropped; k >= goal && steps > 0; k--) extend(k);
    if (steps <= 0) return null;
  }
  const runs = [];
  for (let path = paths[zero + goal]; path; path = path.earlier) runs.push(path.run);
  return runs.reverse();
}

/** Keep of an unchanged text only the ends that are next to a change. */
function context(text, followsChange, precedesChange) {
  if (text.length <= 3 * CONTEXT_CHARACTERS) return text;
  const [from, to] = [CONTEXT_CHARACTERS, text.length - CONTEXT_CHARACTERS];
  const start = text.slice(0, boundary(text, from)).replace(/(?<=\S)\s+\S*$/, "");
  const end = text.slice(boundary(text, to)).replace(/^\S*\s+(?=\S)/, "");
  return [followsChange && start, "…", precedesChange && end].filter(Boolean).join(" ");
}

function changed(tag, text) {
  const node = element(tag, { tabindex: -1 });
  const more = element("button.link", { type: "button", onclick: unfold });
  let length = FIRST_CHARACTERS;

  function show() {
    node.textContent = opening(text, length);
    more.textContent = `Show more (${number(text.length - length)} characters left)`;
    return text.length > length;
  }

  function unfold() {
    length += MORE_CHARACTERS;
    if (show()) return;
    node.focus({ preventScroll: true });
    more.remove();
  }

  return show() ? [node, " ", more, " "] : node;
}
