// A record's versions, newest first, each with what it changed.

import { call } from "./api.js";
import { detailsOf } from "./cards.js";
import { actionButton } from "./changes.js";
import { element } from "./dom.js";
import { exactTime, isBlank } from "./format.js";
import { linkWith } from "./place.js";
import { clipped, difference } from "./text.js";

const PAGE = 20;
const FIRST_CHARACTERS = 300;
const COMPARED = ["title", "type", "tags", "author", "metadata"];

// Each page has one version more than it shows, to compare its oldest with.
export const latestVersions = (id, signal) => call("history", { id, last: PAGE + 1 }, signal);

export function versionList(id, latest, shown) {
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
      // An only version is in full above the list.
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
    ...Object.fromEntries(COMPARED.map((name) => [name, record[name]])),
  }));
  const changed = Object.keys({ ...old, ...fresh })
    .map((name) => [name.replaceAll("_", " "), plain(old[name]), plain(fresh[name])])
    .filter(([, was, is]) => was !== is);
  return [
    before.text !== after.text && difference(before.text, after.text),
    changed.map(([name, was, is]) => field(name, difference(was, is))),
    // A file that was given no date is dated by its write, which the version's own time tells.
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
