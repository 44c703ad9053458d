// The panel that shows one record: its text, actions, fields, sources and versions.

import { actionButton, activityButton, forgetButton, pinButton, revertButton } from "./actions.js";
import { call } from "./api.js";
import {
  answeredCall, badges, content, detailsOf, isInactive, KIND_NAMES, nameOf,
} from "./cards.js";
import { clipped } from "./clipping.js";
import { difference } from "./difference.js";
import { element, fill, withKey } from "./dom.js";
import { editMemory, resumed } from "./editor.js";
import { count, exactTime, isBlank, json, microseconds } from "./format.js";
import { linkInSession, linkWith } from "./route.js";
import { withCall } from "./tool-calls.js";

const LONGER = 5;

export async function recordPanel({ record: id, as_of }, canWrite, signal) {
  const latest = await latestVersions(id, signal);
  const among = ({ versions }) => versions.find((version) => isCurrent(version, as_of));
  let current = among(latest);
  if (!current && as_of && latest.offset > 0) {
    current = among(await call("history", { id, as_of, last: 1 }, signal));
  }
  const record = current
    ? await withCall(current.record, as_of, signal)
    : latest.versions.at(-1).record;
  const absence = as_of
    ? "It was not in the store at that time. This is its last version."
    : "It has been replaced, and is kept as history. This is its last version.";
  const canEdit = canWrite && current !== undefined && record.kind === "memory";
  const hasEarlierText =
    latest.offset > 0 || latest.versions.some((version) => version.record.text !== record.text);
  return [
    element("h2", null, element("bdi", null, nameOf(record))),
    element("div.byline", null, badges(record)),
    !current && element("p.note", { role: "note" }, absence),
    body(record, canWrite, canEdit),
    fields(record, current !== undefined),
    sources(record),
    element(
      "div.section",
      null,
      element("h3", null, count(latest.total, "version")),
      canEdit && hasEarlierText && revertButton(record),
    ),
    versionList(id, latest, current),
  ];
}

function isCurrent({ valid_from, valid_to }, as_of) {
  if (!as_of) return valid_to === null;
  const moment = microseconds(as_of);
  return microseconds(valid_from) <= moment && (!valid_to || moment < microseconds(valid_to));
}

function body(record, canWrite, canEdit) {
  const editKey = `edit:${record.id}`;
  const box = element("div.body", { onclosed: () => withKey(read(), editKey).focus() });
  const edit = () => fill(box, editMemory(record)).querySelector("textarea").focus();
  const read = () =>
    fill(
      box,
      answeredCall(record),
      content(record, LONGER),
      canWrite &&
        element(
          "div.actions",
          null,
          canEdit && element("button", { onclick: edit, "data-key": editKey }, "Edit"),
          canEdit && pinButton(record),
          canEdit && activityButton(record, isInactive(record)),
          forgetButton(record),
        ),
    );
  const form = canEdit && resumed(record.id, () => editMemory(record));
  return form ? fill(box, form) : read();
}

function fields(record, isLive) {
  const { tool_calls, pinned, sources, ...details } = detailsOf(record);
  const session = element("bdi", null, record.session);
  const stored = (value) =>
    isBlank(value) ? null : clipped(json(value), 300, { code: typeof value === "object" });
  const rows = [
    ["kind", KIND_NAMES[record.kind] ?? record.kind],
    ["session", isLive ? element("a", { href: linkInSession(record) }, session) : session],
    ["happened", exactTime(record.at)],
    ["expires", record.expires_at && exactTime(record.expires_at)],
    ...["author", "role", "key", "tokens", "metadata"].map((name) => [name, stored(record[name])]),
    ...Object.entries(details).map(([name, value]) => [name.replaceAll("_", " "), stored(value)]),
    ["id", element("code", null, record.id)],
  ];
  const pair = ([name, value]) => value && [element("dt", null, name), element("dd", null, value)];
  return element("dl", null, rows.map(pair));
}

function sources({ details: { sources = [], learned } }) {
  const source = ({ id, quote }) =>
    element(
      "blockquote",
      null,
      clipped(quote, FIRST_CHARACTERS),
      element("a", { href: linkWith({ record: id }) }, "Open the message"),
    );
  return (
    sources.length > 0 && [
      element(
        "div.section",
        null,
        element("h3", null, count(sources.length, "source")),
        learned && element("span.byline", null, "Worded by a model"),
      ),
      sources.map(source),
    ]
  );
}

const PAGE = 20;
const FIRST_CHARACTERS = 300;
const COMPARED = ["title", "type", "tags", "author", "metadata"];

// Each page has one version more than it shows, to compare its oldest with.
const latestVersions = (id, signal) => call("history", { id, last: PAGE + 1 }, signal);

function versionList(id, latest, shown) {
  const list = element("ol.versions", { "aria-label": "Versions" });
  let left = 0;
  const more = actionButton("button", "Older", "older", async () => {
    const offset = Math.max(left - PAGE - 1, 0);
    const items = extend(await call("history", { id, offset, limit: left - offset }));
    items[0]?.querySelector("a").focus();
  });

  function extend({ versions, offset, total }) {
    const first = Math.max(versions.length - PAGE, 0);
    const items = versions.slice(first).map((version, index) => {
      const [{ record }, previous] = [version, versions[first + index - 1]?.record];
      // A single version is already shown in full above the list.
      const body = previous ? changes(previous, record) : total > 1 && original(record);
      return item(version, offset + first + index + 1, shown, body);
    });
    list.append(...items.reverse());
    left = offset + first;
    more.hidden = left === 0;
    return items;
  }

  extend(latest);
  return [list, more];
}

function item(version, number, shown, body) {
  const { valid_from } = version;
  const link = {
    href: linkWith({ as_of: valid_from, offset: undefined, around: undefined }),
    title: "Show the store as of this version",
    "data-key": `version:${number}`,
  };
  return element(
    "li",
    { "aria-current": valid_from === shown?.valid_from && "true" },
    element(
      "div.byline",
      null,
      element("span.name", null, `Version ${number}`),
      element("a", link, exactTime(valid_from)),
    ),
    body,
  );
}

const original = ({ text, title, key }) => [
  clipped(text, FIRST_CHARACTERS),
  title !== null && title !== key && field("title", clipped(title, FIRST_CHARACTERS)),
];

const field = (name, value) =>
  element("div.field-change", null, element("span", null, name), value);

function changes(before, after) {
  const [old, fresh] = [before, after].map((record) => ({
    ...detailsOf(record),
    pinned: record.details.pinned && "yes",
    sources: record.details.sources?.map(({ quote }) => quote),
    ...Object.fromEntries(COMPARED.map((name) => [name, record[name]])),
  }));
  const changed = Object.keys({ ...old, ...fresh })
    .map((name) => [name.replaceAll("_", " "), plain(old[name]), plain(fresh[name])])
    .filter(([, was, is]) => was !== is);
  return [
    before.text !== after.text && difference(before.text, after.text),
    changed.map(([name, was, is]) => field(name, difference(was, is))),
    // A file without an explicit date is dated by its write, which the version's time shows.
    after.details.dated !== false && timeChange("happened", before.at, after.at),
    timeChange("expires", before.expires_at, after.expires_at),
  ];
}

function timeChange(name, was, is) {
  const part = (tag, moment) => moment && element(tag, null, exactTime(moment));
  return was !== is && field(name, element("div", null, part("del", was), " ", part("ins", is)));
}

function plain(value) {
  if (isBlank(value)) return "";
  if (Array.isArray(value)) return value.map(plain).join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}
