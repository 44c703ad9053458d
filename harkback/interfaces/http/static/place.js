// A reader's place in a pane: what is unfolded, and which records are in view.

export function placeIn(pane) {
  const { top, bottom } = pane.getBoundingClientRect();
  const inView = [...pane.querySelectorAll("[data-id]")]
    .map((card) => [card, card.getBoundingClientRect()])
    .filter(([, box]) => box.bottom > top && box.top < bottom)
    .map(([card, box]) => [card.dataset.id, twinsOf(pane, card.dataset.id).indexOf(card), box.top]);
  // A card's top is a better guide while it is in view, since its text may wrap differently.
  if (inView[0]?.[2] < top) inView.push(inView.shift());
  const unfolded = [...folds(pane)].map(([key, { open }]) => [key, open]);
  return { scrollTop: pane.scrollTop, inView, unfolded: unfolded.filter(([, open]) => open) };
}

export function returnTo(pane, { scrollTop = 0, inView = [], unfolded = [] } = {}) {
  const found = folds(pane);
  for (const [key, open] of unfolded) if (found.has(key)) found.get(key).open = open;
  pane.scrollTop = scrollTop;
  if (!scrollTop) return; // At the top, new records should come into view.
  // Records above may have come or gone, so go by the first that is still there.
  for (const [id, twin, top] of inView) {
    const card = twinsOf(pane, id)[twin];
    if (!card) continue;
    pane.scrollTop += card.getBoundingClientRect().top - top;
    return;
  }
}

// In a profile, one message can give several cards.
const twinsOf = (pane, id) => [...pane.querySelectorAll(`[data-id="${CSS.escape(id)}"]`)];

/** Whatever can be unfolded, by its record, its tag and its order among those. */
function folds(pane) {
  const [found, counts] = [new Map(), {}];
  for (const node of pane.querySelectorAll("details, .clipped")) {
    const group = `${node.closest("[data-id]")?.dataset.id} ${node.tagName}`;
    counts[group] = (counts[group] ?? 0) + 1;
    found.set(`${group} ${counts[group]}`, node);
  }
  return found;
}
