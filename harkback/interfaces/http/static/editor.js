// The form that writes a memory's next version.

import { notify, notifyFailure, write } from "./actions.js";
import { element, onSubmit } from "./dom.js";

const drafts = new Map(); // Keyed by memory id, so that navigating away loses no edits.

const READERS = {
  title: (value) => value.trim() || null,
  type: (value) => value.trim(),
  tags: (value) => value.split("\n").map((tag) => tag.trim()).filter(Boolean),
  // A text area turns every line ending into a line feed.
  text: (value, { text }) =>
    text.includes("\r\n") && !/(?<!\r)\n/.test(text) ? value.replaceAll("\n", "\r\n") : value,
};

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => Object.keys(draft.changes()).length)) {
    event.preventDefault();
  }
});

export const draftOf = (id) => drafts.get(id)?.form;
export const dropDrafts = () => drafts.clear();

/** Build the edit form. Cancelling it fires "closed", and saving it reloads the page. */
export function startEditing(memory) {
  const { id, title, type, tags, text } = memory;
  const inputs = {
    text: element("textarea", { rows: 7, required: true, dir: "auto" }),
    title: element("input", { dir: "auto" }),
    type: element("input", { required: true }),
    tags: element("textarea", { rows: 2 }),
  };
  const initial = { text, title: title ?? "", type, tags: tags.join("\n") };
  for (const [name, input] of Object.entries(inputs)) {
    input.value = initial[name];
    input.dataset.key = name;
    initial[name] = input.value;
  }
  // Send only the changed fields, to keep an agent's concurrent changes to the others.
  const changes = () =>
    Object.fromEntries(
      Object.entries(inputs)
        .filter(([name, input]) => input.value !== initial[name])
        .map(([name, input]) => [name, READERS[name](input.value, memory)]),
    );

  const problem = element("p.problem", { role: "alert" });
  const saveButton = element("button.primary", { "data-key": "edit" }, "Save");
  const form = element(
    "form.stack",
    { "aria-label": "Edit memory", onkeydown: onKey },
    element("label", null, "Text", inputs.text),
    element("label", null, "Title", inputs.title),
    element("label", null, "Type", inputs.type),
    element("label", null, "Tags, one on each line", inputs.tags),
    problem,
    element(
      "div.actions",
      null,
      saveButton,
      element("button", { type: "button", onclick: close }, "Cancel"),
    ),
  );

  function close() {
    drafts.delete(id);
    form.dispatchEvent(new Event("closed", { bubbles: true }));
  }

  async function save() {
    if (saveButton.ariaDisabled) return;
    if (!Object.keys(changes()).length) return close();
    saveButton.ariaDisabled = "true";
    saveButton.focus();
    try {
      await write("memories/update", { id, ...changes() });
      drafts.delete(id);
      notify("Saved as a new version.");
    } catch (error) {
      problem.textContent = error.message;
      if (!form.isConnected) notifyFailure(`The edit was not saved. ${error.message}`);
      saveButton.ariaDisabled = null;
    }
  }

  function onKey(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    if (event.key !== "Escape") return;
    event.stopPropagation();
    if (!Object.keys(changes()).length) close();
  }

  drafts.set(id, { form, changes });
  return onSubmit(form, save);
}
