// The panel that shows one record: its text, what can be done to it, its fields and versions.

import { call } from "./api.js";
import { badges, content, detailsOf, isInactive, KIND_NAMES, nameOf } from "./cards.js";
import { activityButton, forgetButton } from "./changes.js";
import { element, fill, withKey } from "./dom.js";
import { draftOf, startEditing } from "./editor.js";
import { count, exactTime, isBlank, json, microseconds } from "./format.js";
import { linkToHome } from "./place.js";
import { clipped } from "./text.js";
import { latestVersions, versionList } from "./versions.js";

const LONGER = 5;

export async function recordPanel({ record: id, as_of }, canWrite, signal) {
  const latest = await latestVersions(id, signal);
  const among = ({ versions }) => versions.find((version) => isCurrent(version, as_of));
  let current = among(latest);
  if (!current && as_of && latest.offset > 0) {
    current = among(await call("history", { id, as_of, last: 1 }, signal));
  }
  const { record } = current ?? latest.versions.at(-1);
  const absence = as_of
    ? "It was not in the store at that time. This is its last version."
    : "It has been replaced, and is kept as history. This is its last version.";
  return [
    element("h2", null, element("bdi", null, nameOf(record))),
    element("div.byline", null, badges(record)),
    !current && element("p.note", { role: "note" }, absence),
    body(record, canWrite, current !== undefined),
    fields(record, current !== undefined),
    element("h3", null, count(latest.total, "version")),
    versionList(id, latest, current),
  ];
}

function isCurrent({ valid_from, valid_to }, as_of) {
  if (!as_of) return valid_to === null;
  const moment = microseconds(as_of);
  return microseconds(valid_from) <= moment && (!valid_to || moment < microseconds(valid_to));
}

function body(record, canWrite, isLive) {
  const canEdit = canWrite && isLive && record.kind === "memory";
  const box = element("div.body", { onclosed: () => withKey(read(), "edit").focus() });
  const edit = () => withKey(fill(box, startEditing(record)), "text").focus();
  const read = () =>
    fill(
      box,
      content(record, LONGER),
      canWrite &&
        element(
          "div.actions",
          null,
          canEdit && element("button", { onclick: edit, "data-key": "edit" }, "Edit"),
          canEdit && activityButton(record, isInactive(record)),
          forgetButton(record),
        ),
    );
  return canEdit && draftOf(record.id) ? fill(box, draftOf(record.id)) : read();
}

function fields(record, isLive) {
  const { tool_calls, ...details } = detailsOf(record);
  const session = element("bdi", null, record.session);
  const stored = (value) =>
    isBlank(value) ? null : clipped(json(value), 300, { code: typeof value === "object" });
  const rows = [
    ["kind", KIND_NAMES[record.kind] ?? record.kind],
    ["session", isLive ? element("a", { href: linkToHome(record) }, session) : session],
    ["happened", exactTime(record.at)],
    ["expires", record.expires_at && exactTime(record.expires_at)],
    ...["author", "role", "key", "tokens", "metadata"].map((name) => [name, stored(record[name])]),
    ...Object.entries(details).map(([name, value]) => [name.replaceAll("_", " "), stored(value)]),
    ["id", element("code", null, record.id)],
  ];
  const pair = ([name, value]) => value && [element("dt", null, name), element("dd", null, value)];
  return element("dl", null, rows.map(pair));
}
