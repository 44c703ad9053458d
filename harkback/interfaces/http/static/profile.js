// The profile: the lines that an agent gets unasked, each with its source and its controls.

import { actionButton, notifyWithUndo, requirePresent, write } from "./actions.js";
import { call } from "./api.js";
import { badge, openingCard } from "./cards.js";
import { clipped } from "./clipping.js";
import { announce, element, fill, onSubmit, withKey } from "./dom.js";
import { resumed, startEditing } from "./editor.js";
import { count, utcDay } from "./format.js";
import { emptyState } from "./pane.js";
import { go, linkInSession, linkWith } from "./route.js";

const TOKENS = 500;
const MOST_TOKENS = 100_000;
const LINE_CHARACTERS = 600;
const BLOCK_CHARACTERS = 10_000;

export async function profile(route, canWrite, signal) {
  const { session, prefix, as_of, author, tokens = TOKENS } = route;
  const fields = { ...(session ? { session } : { prefix }), as_of, author, max_tokens: tokens };
  const { text, lines, notes } = await call("profile", fields, signal);
  const top = [options(author, tokens), notes.map((n) => element("p.note", { role: "note" }, n))];
  if (!lines.length) return [top, nothingLasting(route)];
  announce(count(lines.length, "line"));
  return [
    top,
    element("ol.cards.lines", { "aria-label": "Lines" }, lines.map((l) => lineCard(l, canWrite))),
    element(
      "details.block",
      null,
      element("summary", null, "The exact text that an agent gets"),
      clipped(text, BLOCK_CHARACTERS, { code: true }),
    ),
  ];
}

function options(author, tokens) {
  const field = (label, name, attributes) =>
    element("label", null, label, element("input", { name, "data-key": name, ...attributes }));
  const form = element(
    "form.options",
    { "aria-label": "Profile options" },
    field("Author", "author", { value: author, placeholder: "Everyone", autocomplete: "off" }),
    field("Tokens", "tokens", { value: tokens, type: "number", min: 1, max: MOST_TOKENS }),
    element("button", { "data-key": "show" }, "Show"),
  );
  return onSubmit(form, (given) => {
    const budget = given.tokens.valueAsNumber;
    go(linkWith({ author: given.author.value.trim(), tokens: budget !== TOKENS && budget }));
  });
}

function nothingLasting({ as_of, author, tokens }) {
  const advice =
    author || tokens
      ? "Check the author's name, or allow more tokens."
      : "Pinned memories, facts, preferences and what a person says of themselves appear here.";
  return emptyState(as_of ? "No profile at that time" : "No profile", advice);
}

function origin({ kind, sources }) {
  if (kind === "message") return "Own words";
  return sources.length ? "Derived fact" : "Saved memory";
}

function lineCard(line, canWrite) {
  const { id, kind, author, session, at, pinned, sources } = line;
  // One message can give several lines.
  const key = kind === "message" ? `line:${id}:${line.text}` : `line:${id}`;
  const links = [
    kind === "message" && element("a", { href: linkInSession(line) }, "In session"),
    sources.map((source) => element("a", { href: linkWith({ record: source }) }, "Source")),
    element("a", { href: linkWith({ record: id }), "data-key": `record:${id}` }, "Details"),
  ];
  return openingCard(
    line,
    element(
      "div.byline",
      null,
      element("span.name", null, origin(line)),
      pinned && badge("pinned", "accent"),
      author && element("bdi", null, author),
      element("bdi", null, session),
      utcDay(at),
      element("span.controls", null, links),
    ),
    canWrite ? editable(line, key) : clipped(line.text, LINE_CHARACTERS),
  );
}

function editable(line, key) {
  const box = element("div", { onclosed: () => withKey(read(), `edit:${key}`).focus() });
  const save = (changes) => correct(line, changes);
  const start = () => startEditing(line, { key, label: "Correct line", names: ["text"], save });
  const edit = () => fill(box, start()).querySelector("textarea").focus();
  const read = () =>
    fill(
      box,
      clipped(line.text, LINE_CHARACTERS),
      element(
        "div.line-actions",
        null,
        actionButton("button.link", line.pinned ? "Unpin" : "Pin", `pin:${key}`, () => pin(line)),
        element("button.link", { onclick: edit, "data-key": `edit:${key}` }, "Correct"),
        actionButton("button.link", "Dismiss", `dismiss:${key}`, () => dismiss(line)),
      ),
    );
  const form = resumed(key, start);
  return form ? fill(box, form) : read();
}

/** Return a line's memory. For a sentence, this writes one that stands for it from then on. */
function memoryOf({ id, kind, text }) {
  requirePresent();
  return kind === "message"
    ? call("memories/extract", { id, quote: text })
    : call("memories/get", { id });
}

async function pin(line) {
  const { id } = await memoryOf(line);
  const [verb, opposite] = line.pinned ? ["unpin", "pin"] : ["pin", "unpin"];
  await write(`memories/${verb}`, { id });
  notifyWithUndo(line.pinned ? "Unpinned." : "Pinned.", `memories/${opposite}`, { id });
}

async function correct(line, { text, if_stored_at }) {
  // The server would refuse it too, but only after the sentence had been extracted.
  if (!text.trim()) throw new Error("The text is blank. To remove the line, dismiss it.");
  const { id, stored_at } = await memoryOf(line);
  const changes = { id, text, if_stored_at: if_stored_at ?? stored_at };
  const saved = await write("memories/update", changes);
  notifyWithUndo("Corrected.", "memories/revert", { id, if_stored_at: saved.stored_at });
}

async function dismiss(line) {
  const { id } = await memoryOf(line);
  await write("memories/deactivate", { id });
  notifyWithUndo("Dismissed. It is now an inactive memory.", "memories/activate", { id });
}
