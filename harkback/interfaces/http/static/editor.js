// The forms that write a memory's next version: the panel's editor, and a profile line's.

import { notify, notifyFailure, write } from "./actions.js";
import { call } from "./api.js";
import { difference } from "./difference.js";
import { element, fill, onSubmit } from "./dom.js";

const drafts = new Map(); // Keyed by what is edited, so that navigating away loses no edits.

const FIELDS = {
  text: {
    label: "Text",
    input: () => element("textarea", { rows: 7, required: true, dir: "auto" }),
    // A text area turns every line ending into a line feed.
    read: (value, { text }) =>
      text.includes("\r\n") && !/(?<!\r)\n/.test(text) ? value.replaceAll("\n", "\r\n") : value,
  },
  title: {
    label: "Title",
    input: () => element("input", { dir: "auto" }),
    read: (value) => value.trim() || null,
  },
  type: {
    label: "Type",
    input: () => element("input", { required: true }),
    read: (value) => value.trim(),
  },
  tags: {
    label: "Tags, one on each line",
    input: () => element("textarea", { rows: 2 }),
    read: (value) => value.split("\n").map((tag) => tag.trim()).filter(Boolean),
  },
};

const valueOf = (record, name) => [record[name] ?? []].flat().join("\n");

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.isTouched())) event.preventDefault();
});

export const dropDrafts = () => drafts.clear();

/** Return the form that is open under `key`. An untouched one may be stale, so it starts again. */
export function resumed(key, start) {
  const draft = drafts.get(key);
  return draft && (draft.isTouched() ? draft.form : start());
}

export const editMemory = (memory) =>
  startEditing(memory, {
    key: memory.id,
    label: "Edit memory",
    names: Object.keys(FIELDS),
    async save(changes) {
      await write("memories/update", { id: memory.id, ...changes });
      notify("Saved as a new version.");
    },
  });

/** Build a form for the fields `names` of a record. Cancelling it fires "closed". */
export function startEditing(record, { key, label, names, save }) {
  const inputs = names.map((name) => {
    const input = FIELDS[name].input();
    input.value = valueOf(record, name);
    input.dataset.key = `${name}:${key}`;
    return { name, input, initial: input.value };
  });
  const touched = () => inputs.filter(({ input, initial }) => input.value !== initial);
  const isTouched = () => touched().length > 0;
  let known = record; // The latest version that the person has been shown.

  const problem = element("p.problem", { role: "alert" });
  const conflict = element("div.conflict", { role: "alert", hidden: true });
  const saveButton = element("button.primary", { "data-key": `edit:${key}` }, "Save");
  const form = element(
    "form.stack",
    { "aria-label": label, onkeydown: onKey },
    inputs.map(({ name, input }) => element("label", null, FIELDS[name].label, input)),
    problem,
    conflict,
    element(
      "div.actions",
      null,
      saveButton,
      element("button", { type: "button", onclick: close }, "Cancel"),
    ),
  );

  function close() {
    drafts.delete(key);
    form.dispatchEvent(new Event("closed", { bubbles: true }));
  }

  /** Return whether the memory has changed unseen. If so, show how, and ask. */
  async function askedAboutNewer() {
    if (record.kind !== "memory") return false;
    const latest = await call("memories/get", { id: record.id });
    const changed = names.filter((name) => valueOf(known, name) !== valueOf(latest, name));
    const diffs = changed.map((name) => difference(valueOf(known, name), valueOf(latest, name)));
    known = latest;
    if (!changed.length) return false;
    const question = "This memory has changed since you began. Save your changes over it?";
    const box = { role: "group", "aria-label": "What has changed", tabindex: 0 };
    const changes = element("div.changes", box, diffs);
    fill(conflict, element("p.note", null, question), changes).hidden = false;
    if (changes.scrollHeight > changes.clientHeight) {
      conflict.append(element("p.aside", null, "Scroll the box to see all that has changed."));
    }
    saveButton.scrollIntoView({ block: "nearest" });
    saveButton.textContent = "Save anyway";
    if (!form.isConnected) notifyFailure("The edit was not saved. The memory has changed.");
    return true;
  }

  /** Save, unless there is a question to ask. The server refuses if another write came between. */
  async function saved(changes) {
    if (await askedAboutNewer()) return false;
    try {
      await save({ ...changes, if_stored_at: known.stored_at });
      return true;
    } catch (error) {
      if (error.status === 409 && (await askedAboutNewer())) return false;
      throw error;
    }
  }

  async function submit() {
    if (saveButton.ariaDisabled) return;
    if (!isTouched()) return close();
    // Send only the changed fields, to keep an agent's concurrent changes to the others.
    const changes = Object.fromEntries(
      touched().map(({ name, input }) => [name, FIELDS[name].read(input.value, record)]),
    );
    saveButton.ariaDisabled = "true";
    saveButton.focus();
    problem.textContent = "";
    try {
      if (await saved(changes)) {
        drafts.delete(key);
        return;
      }
    } catch (error) {
      problem.textContent = error.message;
      if (!form.isConnected) notifyFailure(`The edit was not saved. ${error.message}`);
    }
    saveButton.ariaDisabled = null;
  }

  function onKey(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
      form.requestSubmit();
    }
    if (event.key !== "Escape") return;
    event.stopPropagation();
    if (!isTouched()) close();
  }

  drafts.set(key, { form, isTouched });
  return onSubmit(form, submit);
}
